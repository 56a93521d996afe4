#pragma once

#include <absl/container/flat_hash_map.h>

#include "model/analysis/sweep/gpu_sweep.h"

namespace kernlane {

/// The instants that threads wait for. Each has a mark from when it is given until its last waiter has taken it.
class Signals {
 public:
  /// A cue of a known thread. A long trace has millions.
  struct Signal {
    Time time = 0;
    std::uint32_t meeting = 0;
    std::int32_t waiters = 0;
  };

  explicit Signals(const SweepState& state);

  /// In order of time.
  std::span<const Signal> of(ThreadId thread) const { return byThread_[thread]; }

  void give(const Signal& signal, Held mark) { marks_[&signal] = std::move(mark); }
  void give(Cue cue, Held mark) { give(find(cue), std::move(mark)); }
  bool isGiven(Cue cue) { return marks_.contains(&find(cue)); }
  /// Nothing if it has not been given. The waiter is done with it all the same.
  Held take(Cue cue);

 private:
  void addWaiter(Cue cue) { byThread_[cue.thread].push_back({cue.time, cue.meeting, 1}); }
  void mergeWaiters();
  Signal& find(Cue cue);

  IdVector<ThreadId, std::vector<Signal>> byThread_;
  absl::flat_hash_map<const Signal*, Held> marks_;
};

}  // namespace kernlane
