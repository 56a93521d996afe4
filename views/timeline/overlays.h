#pragma once

#include "model/analysis/answers/idle_gaps.h"
#include "model/analysis/answers/thread_time.h"

namespace kernlane {

/// What the timeline draws of an analysis.
struct Overlays {
  explicit Overlays(const Analysis& analysis);

  TimeRange loop;  ///< The steps without their warm-up. Empty without steps.
  /// The threads that matter, with their time on the critical path. It is of the whole trace, so that rows stay in
  /// their places when a range is selected.
  std::map<ThreadId, Duration> standing;
  IdVector<GpuId, std::vector<Lane>> load;
  std::vector<IdleGaps::Total> gapTotals;
  IdVector<GpuId, Lane> gaps;
  IdVector<GpuId, std::vector<Lane>> projectedRanges;
  std::map<TrackId, Lane> criticalPath;
  std::map<ThreadId, ThreadTimes::OfThread> threadTimes;
};

}  // namespace kernlane
