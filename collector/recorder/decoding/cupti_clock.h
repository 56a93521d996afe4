#pragma once

#include <deque>

#include "model/records/time.h"

namespace kernlane::recorder {

/// Converts one process's CUPTI times to ours, from the measurements that the process sends.
///
/// Between steps of CUPTI's clock lies an epoch, within which the two clocks only drift. A record does not say which
/// epoch it belongs to: the same reading may come twice, and after a step CUPTI goes on giving a context's GPU work the
/// times of the epoch in which that context was made. So the epoch is the one that puts the record where it can be.
class CuptiClock {
 public:
  void add(Time at, Duration lead, bool hasStepped);
  bool hasStepped() const { return epochs_.size() > 1; }

  /// `possible` is the stretch in which it must lie.
  TimeRange convert(std::uint64_t start, std::uint64_t end, TimeRange possible) const;
  /// For what CUPTI timed on the CPU, and handed over just now.
  Time convertRecent(std::uint64_t time) const;

 private:
  struct Measurement {
    Time cuptiTime;
    Duration lead;
  };
  using Epoch = std::deque<Measurement>;

  static Time convertIn(const Epoch& epoch, std::uint64_t time);
  Time convertOne(std::uint64_t time, TimeRange possible) const;

  std::deque<Epoch> epochs_;
  /// Where several epochs would do, GPU work stays in the one that it was last in.
  mutable std::size_t epochOfGpu_ = 0;
};

}  // namespace kernlane::recorder
