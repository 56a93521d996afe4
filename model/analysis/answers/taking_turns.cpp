#include "model/analysis/answers/taking_turns.h"

#include "model/analysis/answers/critical_path.h"
#include "model/analysis/threads/thread_lives.h"
#include "model/records/units.h"
#include "model/trace/wakers.h"

namespace kernlane {
namespace {

/// If it is nearly always the same one, that is a slow stage which the others feed.
constexpr double kMostShareOfOne = 0.9;

Time endOfLastWait(const ThreadLife& life, Time before) {
  const auto next =
      std::ranges::upper_bound(life.waits, before, {}, [](const ThreadWait& wait) { return wait.span.end; });
  return next != life.waits.begin() ? next[-1].span.end : -kTimeLimit;
}

}  // namespace

Turns turnsOf(const Analysis& analysis, const std::vector<ThreadId>& pool) {
  const Trace& trace = analysis.trace();
  const Wakers wakers(trace, analysis.window());
  const auto& lives = analysis.fact<ThreadLives>();
  Turns turns;
  std::map<DescriptorId, Duration> times;
  std::map<ThreadId, Stretches> awaited;
  for (const ThreadId member : pool) {
    const std::optional<TrackId> track = trace.trackOf(TrackKind::SystemCalls, member);
    if (!track) continue;
    trace.forEach(*track, analysis.window(), [&](EventRef ref, const Event& wait) {
      const auto [waker, time] = wakers.of(ref);
      if (!std::ranges::binary_search(pool, waker)) return;
      turns.waiting += wait.duration;
      times[wait.descriptor] += wait.duration;
      if (const TimeRange turn{std::max(wait.start, endOfLastWait(lives[waker], time)), time}; !turn.empty())
        awaited[waker].push_back(turn);
    });
  }
  Duration mostOfOne = 0;
  for (auto& [waker, spans] : awaited) {
    Duration own = 0;
    StretchCursor path(analysis.fact<CriticalPath>().rows[indexOf(waker)]);
    for (const TimeRange span : unionOf(std::move(spans))) own += path.timeIn(span);
    turns.inTheWay += own;
    mostOfOne = std::max(mostOfOne, own);
  }
  if (shareOf(mostOfOne, turns.inTheWay) > kMostShareOfOne) turns.inTheWay = 0;
  if (!times.empty())
    turns.usualWait = std::ranges::max_element(times, {}, [](const auto& entry) { return entry.second; })->first;
  return turns;
}

}  // namespace kernlane
