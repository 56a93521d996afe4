#pragma once

#include "collector/recorder/recording.h"
#include "collector/sampling/address_space.h"

namespace kernlane::recorder {

/// Turns one thread's samples into events: a function that stays on the stack from one sample to the next is one
/// event, within its caller's. A second track has just the innermost function that is the program's own.
class StackWriter {
 public:
  StackWriter(Recording& recording, ThreadId thread);

  void add(Time time, Duration weight, const std::vector<SampledFrame>& stack);
  /// Writes all that is open.
  void flush();

 private:
  void closeFrom(std::size_t depth);
  void closeHotspot();
  Event open(const SampledFrame& frame, Time start);

  Recording& recording_;
  TrackId stacks_;
  TrackId hotspots_;
  std::vector<Event> open_;
  std::optional<Event> hotspot_;
  Time end_ = 0;
};

}  // namespace kernlane::recorder
