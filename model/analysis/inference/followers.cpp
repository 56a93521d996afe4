#include "model/analysis/inference/followers.h"

#include "model/analysis/sweep/graph.h"
#include "model/analysis/threads/cpu_share.h"
#include "model/records/units.h"

namespace kernlane {
namespace {

/// Fewer pauses show no pace.
constexpr std::int64_t kLeastPauses = 3;
/// A prefetcher runs a few rounds ahead, and so stops that much earlier.
constexpr std::int64_t kMostRoundsApart = 4;
constexpr double kMostlyAsleep = 0.5;
constexpr double kHardlyAsleep = 0.1;

struct Pauses {
  std::int64_t count = 0;
  Duration asleep = 0;   ///< As the samples show.
  Duration unknown = 0;  ///< Where there are none.
};

Pauses longPausesOf(ThreadId thread, const ThreadLife& life, TimeRange span, CpuShares& shares) {
  Pauses pauses;
  Time from = span.begin;
  auto wait = life.waits.begin();
  life.calls->forEach(life.calls->within(span), [&](std::size_t, const Event& call) {
    const TimeRange pause{std::exchange(from, call.end()), call.start};
    if (pause.length() < kLongPause) return;
    while (wait != life.waits.end() && wait->span.end <= pause.begin) ++wait;
    if (wait != life.waits.end() && wait->span.begin < pause.end) return;
    ++pauses.count;
    const std::optional<double> work = shares.during(thread, pause);
    (work ? pauses.asleep : pauses.unknown) += scaled(pause.length(), 1 - work.value_or(0));
  });
  return pauses;
}

}  // namespace

Followers::Followers(const Analysis& analysis) : threads(analysis.trace().catalog.threads.size()) {
  const Trace& trace = analysis.trace();
  const auto& lives = analysis.fact<ThreadLives>();
  const auto& issuers = analysis.fact<Graph>().issuers;
  CpuShares shares(trace, lives);
  std::map<ProcessId, std::vector<ThreadId>> processes;
  for (const ThreadId id : threads.ids()) {
    if (issuers[id].operations > 0 && lives[id].owner == id && !lives[id].isInStep)
      processes[trace.catalog.threads[id].process].push_back(id);
  }
  for (const auto& [process, own] : processes) {
    if (own.size() < 2 || trace.catalog.processes[process].waitsRecorded) continue;
    const ThreadId leader = std::ranges::max(own, {}, [&](ThreadId id) { return issuers[id].operations; });
    const TimeRange led = issuers[leader].span;
    const Pauses leaders = longPausesOf(leader, lives[leader], led, shares);
    for (const ThreadId id : own) {
      const TimeRange span = issuers[id].span;
      const Pauses pauses = id == leader ? Pauses() : longPausesOf(id, lives[id], span, shares);
      if (pauses.count < kLeastPauses || shareOf(pauses.asleep + pauses.unknown, span.length()) < kMostlyAsleep ||
          std::abs(led.end - span.end) > kMostRoundsApart * (span.length() / pauses.count))
        continue;
      threads[id] = {leader, shareOf(pauses.asleep, span.length()) >= kMostlyAsleep &&
                                 shareOf(leaders.asleep + leaders.unknown, led.length()) < kHardlyAsleep};
    }
  }
}

}  // namespace kernlane
