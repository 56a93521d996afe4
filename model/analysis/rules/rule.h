#pragma once

#include "model/analysis/critical_path.h"
#include "model/analysis/findings.h"
#include "model/analysis/replay.h"
#include "model/analysis/thread_context.h"

/// A rule looks for one kind of fault, and says what the program would be like without it. The replay then prices
/// that. To add one, declare it here, list it in findings.cpp, and give its threshold in docs/analyses.md.
namespace kernlane::rules {

/// What the rules work from.
struct Evidence {
  explicit Evidence(const Analysis& source)
      : analysis(source),
        trace(source.trace()),
        workload(source.workload()),
        graph(source.get<DependencyGraph>()),
        steps(graph.steps),
        path(source.get<CriticalPath>()),
        context(source.get<ThreadContext>()),
        window(source.window()) {}

  const Analysis& analysis;
  const Trace& trace;
  const Workload& workload;
  const DependencyGraph& graph;
  const Steps& steps;
  const CriticalPath& path;
  const ThreadContext& context;
  TimeRange window;

  const Descriptor& descriptor(const Operation& operation) const {
    return trace.catalog.descriptors[operation.descriptor];
  }
  const Device& device(const Operation& operation) const {
    return trace.catalog.devices[trace.key(operation.ref.track).device];
  }
  const Call& call(const Step& step) const { return workload.calls[step.call]; }
  ProcessId process(const Step& step) const { return trace.catalog.threads[step.thread].process; }
  /// The one operation that a step issued; null if it issued none, or a graph.
  const Operation* soleOperation(const Step& step) const {
    const auto issued = step.call == kNone ? std::span<const std::uint32_t>() : workload.issuedBy(step.call);
    return issued.size() == 1 ? &workload.operations[issued[0]] : nullptr;
  }
  std::string label(ThreadId thread) const {
    if (thread == ThreadId::None) return "The program";
    const Thread& known = trace.catalog.threads[thread];
    return known.name.empty() ? "Thread " + known.label() : known.name;
  }
};

/// The occurrences of one fault, and the longest as its example.
struct Cases {
  Tally tally;
  TimeRange longest;
  std::optional<EventRef> example;

  template <class Item>
  void add(const Item& item, Duration cost) {
    if (cost >= tally.longest) {
      longest = {item.start, item.end};
      example = item.ref;
    }
    tally.add(cost);
  }
  template <class Item>
  void add(const Item& item) {
    add(item, item.duration());
  }

  const Name& exampleName(const Trace& trace) const { return trace.name(trace.event(*example).descriptor); }
  /// Completes a finding with the cost and the example.
  Finding support(Finding finding) const {
    finding.cost = tally.total;
    finding.evidence = longest;
    finding.example = example;
    return finding;
  }
};

struct Suspect {
  Finding finding;
  std::optional<Change> fix;  ///< May refer to the evidence.
};

using Rule = std::vector<Suspect>(const Evidence& evidence);

Rule slowThreads, startUpCost;
Rule deviceSyncInLoop, allocationInLoop, failedCalls, apiContention;
Rule tinyLaunches, poorLaunchShapes;
Rule pageableCopies, tinyCopies, noCopyOverlap, pageFaultStorm;
Rule defaultStreamSerialisation;

}  // namespace kernlane::rules
