#include "model/analysis/sweep/signals.h"

#include "model/analysis/ranks/rank_waits.h"

namespace kernlane {
namespace {

constexpr auto keyOf = [](const Signals::Signal& signal) { return std::pair(signal.time, signal.meeting); };

}  // namespace

Signals::Signals(const SweepState& state) : byThread_(state.lives.size()) {
  for (const ThreadLife& life : state.lives) {
    if (life.startedBy) addWaiter(*life.startedBy);
    for (const ThreadWait& wait : life.waits) {
      for (const Cue& cue : wait.cues()) addWaiter(cue);
    }
  }
  mergeWaiters();
  std::vector<Cue> meetings;
  for (const ThreadId thread : byThread_.ids()) {
    for (const Signal& signal : byThread_[thread]) {
      if (signal.meeting != 0) meetings.push_back({thread, signal.time, signal.meeting});
    }
  }
  if (meetings.empty()) return;
  for (const Cue& meeting : meetings) {
    for (const Cue& arrival : arrivalsAt(state.trace, state.exchanges, meeting)) addWaiter(arrival);
  }
  mergeWaiters();
}

void Signals::mergeWaiters() {
  for (std::vector<Signal>& signals : byThread_) {
    std::ranges::sort(signals, {}, keyOf);
    std::size_t kept = 0;
    for (const Signal& signal : signals) {
      if (kept > 0 && keyOf(signals[kept - 1]) == keyOf(signal)) {
        signals[kept - 1].waiters += signal.waiters;
      } else {
        signals[kept++] = signal;
      }
    }
    signals.resize(kept);
    signals.shrink_to_fit();
  }
}

Signals::Signal& Signals::find(Cue cue) {
  return *std::ranges::lower_bound(byThread_[cue.thread], std::pair(cue.time, cue.meeting), {}, keyOf);
}

Held Signals::take(Cue cue) {
  Signal& signal = find(cue);
  --signal.waiters;
  const auto given = marks_.find(&signal);
  if (given == marks_.end()) return {};
  Held mark = given->second;
  if (signal.waiters == 0) marks_.erase(given);
  return mark;
}

}  // namespace kernlane
