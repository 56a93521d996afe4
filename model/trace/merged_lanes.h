#pragma once

#include <optional>
#include <vector>

#include "model/trace/trace.h"

namespace kernlane {

/// What a range shows of some tracks, as one list in order of time. Nothing is copied or sorted: each answer is a
/// search through the lanes, so it costs the same for a hundred events or a hundred million.
class MergedLanes {
 public:
  MergedLanes(const Trace& trace, const std::vector<TrackId>& tracks, TimeRange range = TimeRange::all());

  std::size_t size() const { return size_; }
  /// Up to `count` events from position `first` on.
  std::vector<EventRef> slice(std::size_t first, std::size_t count) const;
  std::optional<std::size_t> positionOf(EventRef event) const;

 private:
  struct Part {
    const Lane* lane;
    EventRef ref;
    IndexRange shown;

    std::size_t indexAt(Time time) const { return std::clamp(lane->countBefore(time), shown.first, shown.last); }
  };

  std::size_t countBefore(Time time) const;

  std::vector<Part> parts_;
  std::size_t size_ = 0;
  TimeRange span_;
};

/// The stretch in which the GPU works, without a few stragglers at either end; with no GPU, the whole trace.
TimeRange busiestStretch(const Trace& trace);

}  // namespace kernlane
