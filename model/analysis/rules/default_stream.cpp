#include <fmt/format.h>

#include <set>

#include "model/analysis/rules/rule.h"
#include "model/records/units.h"

namespace kernlane::rules {

std::vector<Suspect> defaultStreamSerialisation(const Evidence& evidence) {
  constexpr std::int64_t kLeastDelays = 10;
  const Trace& trace = evidence.trace;
  const Workload& workload = evidence.workload;
  IdVector<TrackId, char> isDefault;
  for (const TrackKey& key : trace.catalog.tracks) {
    const auto& streams = trace.catalog.processes[key.process].streams;
    isDefault.push_back(streams.contains(key.stream) && streams.at(key.stream).kind == StreamKind::LegacyDefault);
  }
  // Threads that hand work to one another, as PyTorch's do, mean it to run in that order.
  std::set<std::pair<ThreadId, ThreadId>> partners;
  for (const auto& [thread, life] : evidence.steps.lives) {
    for (const ThreadWait& wait : life.waits) {
      for (const Cue& cue : wait.until) partners.insert(std::minmax(thread, cue.thread));
    }
  }
  // An order that nobody asked for: the default stream against the others, or two threads that share it.
  // Gives the operation on the default stream that is to blame.
  const auto culpritOf = [&workload, isDefault, partners](const Operation& operation, Edge edge) -> const Operation* {
    const Operation& ahead = workload.operations[edge.operation];
    if (edge.kind == EdgeKind::DefaultStream) return isDefault[operation.ref.track] != 0 ? &operation : &ahead;
    if (edge.kind != EdgeKind::Stream || isDefault[operation.ref.track] == 0) return nullptr;
    const std::pair<ThreadId, ThreadId> threads = std::minmax({workload.threadOf(operation), workload.threadOf(ahead)});
    return threads.first != threads.second && !partners.contains(threads) ? &operation : nullptr;
  };

  std::map<ThreadId, Cases> delays;
  for (std::uint32_t i = 0; i < workload.operations.size(); ++i) {
    const Operation& operation = workload.operations[i];
    const Edge edge = evidence.graph.operations[i].queuedBehind;
    const Operation* culprit =
        edge.operation == kNone || operation.call == kNone ? nullptr : culpritOf(operation, edge);
    if (culprit == nullptr) continue;
    const Operation& ahead = workload.operations[edge.operation];
    const Duration delay = TimeRange{std::max(ahead.start, workload.calls[operation.call].start), ahead.end}.length();
    delays[workload.threadOf(*culprit)].add(*culprit, delay);
  }
  std::vector<Suspect> suspects;
  for (const auto& [thread, cases] : delays) {
    if (cases.tally.count < kLeastDelays) continue;
    suspects.push_back(
        {cases.support(
             {.rule = "default-stream-serialisation",
              .thread = thread,
              .subject = cases.exampleName(trace).brief,
              .title = fmt::format("{} uses the default stream, so other work waits", evidence.label(thread)),
              .detail = fmt::format("{} waited {} for work that they were ordered behind only by the default stream.",
                                    countOf(cases.tally.count, "operation"), formatDuration(cases.tally.total)),
              .advice = "If that work is independent, give it a stream made with cudaStreamNonBlocking, or build "
                        "with --default-stream per-thread. The gain needs room on the GPU for both."}),
         Change{.dropsEdge = [&workload, culpritOf, thread](const Operation& operation, Edge edge) {
           const Operation* culprit = culpritOf(operation, edge);
           return culprit != nullptr && workload.threadOf(*culprit) == thread;
         }}});
  }
  return suspects;
}

}  // namespace kernlane::rules
