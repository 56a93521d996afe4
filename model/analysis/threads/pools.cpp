#include "model/analysis/threads/pools.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "model/analysis/threads/function_tally.h"
#include "model/records/units.h"

namespace kernlane {
namespace {

/// A thread that works for less of its time is known better by what it waits in than by its few samples.
constexpr double kLeastShareAtWork = 0.1;

/// Its hottest function, or else the call that it spends most time in. None if the trace shows neither.
NameId occupationOf(const Trace& trace, ThreadId thread) {
  const Lane* work = trace.laneOf(TrackKind::Hotspots, thread);
  const Lane* waits = trace.laneOf(TrackKind::SystemCalls, thread);
  if (waits == nullptr ||
      (work != nullptr && shareOf(work->busyTime(trace.span), waits->busyTime(trace.span)) >= kLeastShareAtWork))
    return hottestFunction(trace, thread, trace.span);
  std::map<NameId, Duration> times;
  waits->forEach(waits->whole(),
                 [&](std::size_t, const Event& wait) { times[trace.nameIds[wait.descriptor]] += wait.duration; });
  return std::ranges::max_element(times, {}, [](const auto& entry) { return entry.second; })->first;
}

}  // namespace

Pools::Pools(const Analysis& analysis) : trace_(analysis.trace()), pools_(trace_.catalog.threads.size()) {
  std::map<std::tuple<std::uint64_t, std::string, NameId, bool>, ThreadId> firsts;
  for (const ThreadId id : pools_.ids()) {
    const Thread& thread = trace_.catalog.threads[id];
    std::string stem = thread.name;
    std::erase_if(stem, absl::ascii_isdigit);
    const NameId occupation = stem.empty() && thread.parentTid != 0 ? occupationOf(trace_, id) : NameId::None;
    const bool isKnown = thread.parentTid != 0 && (!stem.empty() || occupation != NameId::None);
    // Helpers of other kinds may bear the same name as workers, such as that of their interpreter.
    const Lane* work = trace_.laneOf(TrackKind::Hotspots, id);
    const bool isIdleProcess =
        trace_.isMain(id) &&
        (work == nullptr || shareOf(work->busyTime(trace_.span), trace_.span.length()) < kLeastShareOfWorker);
    firsts_.push_back(
        isKnown ? firsts.try_emplace({thread.parentTid, stem, occupation, isIdleProcess}, id).first->second : id);
    pools_[firsts_.back()].push_back(id);
  }
}

std::string Pools::labelOf(ThreadId thread) const {
  const std::vector<ThreadId>& pool = of(thread);
  if (pool.size() == 1) return kernlane::labelOf(trace_, thread);
  std::string name = trace_.catalog.threads[thread].name;
  name.erase(name.find_last_not_of("0123456789 _-") + 1);
  return fmt::format("the pool of {} {}{}{}", pool.size(), name, name.empty() ? "" : " ",
                     trace_.isMain(thread) ? "processes" : "threads");
}

std::string labelOf(const Trace& trace, ThreadId thread) {
  if (thread == ThreadId::None) return "the program";
  const auto& threads = trace.catalog.threads;
  const Thread& known = threads[thread];
  if (known.name.empty()) return "thread " + known.label();
  const bool hasItsParentsName = trace.isMain(thread) && std::ranges::any_of(threads, [&](const Thread& other) {
                                   return other.tid == known.parentTid && other.name == known.name;
                                 });
  return hasItsParentsName ? fmt::format("{} (pid {})", known.name, known.tid) : known.name;
}

}  // namespace kernlane
