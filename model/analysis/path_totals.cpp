#include "model/analysis/path_totals.h"

#include "model/analysis/critical_path.h"
#include "model/analysis/dependency_graph.h"
#include "model/analysis/thread_context.h"

namespace kernlane {
namespace {

enum class Part { Event, OwnTime, Latency, Join, Profiler };

class Totaller {
 public:
  explicit Totaller(const Analysis& analysis)
      : trace_(analysis.trace()),
        graph_(analysis.get<DependencyGraph>()),
        workload_(graph_.workload),
        context_(analysis.get<ThreadContext>()) {}

  void addCritical(const CriticalPath::Segment& segment) {
    using Kind = CriticalPath::Kind;
    if (segment.kind == Kind::Operation || segment.kind == Kind::Latency) {
      const Operation& operation = workload_.operations[segment.index];
      const ThreadId thread = workload_.threadOf(operation);
      (segment.kind == Kind::Operation ? of(operation, thread) : of(Part::Latency, kNoName, thread)).critical +=
          segment.span.length();
      return;
    }
    const Step& step = graph_.steps.all[segment.index];
    context_.forEach(step.thread, segment.span, [&](TimeRange part, const ThreadContext::Stretch& stretch) {
      PathTotal& total = stretch.owner == ThreadContext::Stretch::Owner::Profiler
                             ? of(Part::Profiler, kNoName, step.thread)
                         : segment.kind == Kind::Step ? of(step)
                                                      : of(Part::OwnTime, stretch.range, step.thread);
      total.critical += part.length();
    });
  }

  void addWaiting(TimeRange window) {
    for (std::uint32_t i = 0; i < graph_.steps.all.size(); ++i) {
      const Step& step = graph_.steps.all[i];
      const Duration waited = TimeRange{step.start, step.start + graph_.waitingIn(i)}.clippedTo(window).length();
      if (waited > 0) of(step).waiting += waited;
    }
  }

  std::vector<PathTotal> take() {
    std::vector<PathTotal> list;
    list.reserve(totals_.size());
    for (auto& entry : totals_) list.push_back(std::move(entry.second));
    return list;
  }

 private:
  PathTotal& of(Part part, NameId name, ThreadId thread) {
    const auto [entry, added] = totals_.try_emplace({part, name, thread});
    if (!added) return entry->second;
    constexpr std::array kKinds{"", "cpu", "latency", "join", "overhead"};
    constexpr std::array kNames{"", "(outside any range)", "(launch latency)", "(starting or joining a thread)",
                                "(profiler)"};
    const char* plain = kNames[indexOf(part)];
    return entry->second = {kKinds[indexOf(part)], name == kNoName ? Name{plain, plain} : trace_.names[name], thread};
  }

  template <class Item>
  PathTotal& of(const Item& item, ThreadId thread) {
    PathTotal& total = of(Part::Event, trace_.nameIds[item.descriptor], thread);
    if (total.example) return total;
    total.kind = kindName(trace_.catalog.descriptors[item.descriptor].kind);
    total.descriptor = item.descriptor;
    total.example = item.ref;
    return total;
  }

  PathTotal& of(const Step& step) {
    return step.call == kNone ? of(Part::Join, kNoName, step.thread) : of(workload_.calls[step.call], step.thread);
  }

  const Trace& trace_;
  const DependencyGraph& graph_;
  const Workload& workload_;
  ThreadContext::Reader context_;
  std::map<std::tuple<Part, NameId, ThreadId>, PathTotal> totals_;
};

}  // namespace

std::vector<PathTotal> pathTotals(const Analysis& analysis) {
  Totaller totaller(analysis);
  for (const CriticalPath::Segment& segment : analysis.get<CriticalPath>().segments) totaller.addCritical(segment);
  totaller.addWaiting(analysis.window());
  std::vector<PathTotal> totals = totaller.take();
  std::erase_if(totals, [&](const PathTotal& total) { return !analysis.scope().includes(total.thread); });
  std::ranges::stable_sort(totals, std::greater(),
                           [](const PathTotal& total) { return std::pair(total.critical, total.waiting); });
  return totals;
}

}  // namespace kernlane
