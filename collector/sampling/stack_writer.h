#pragma once

#include "collector/recorder/recording.h"
#include "collector/sampling/address_space.h"

namespace kernlane::recorder {

/// Turns one thread's samples into events: a function that stays on the stack from one sample to the next is one
/// event, within its caller's. A second track has just the innermost function that is the program's own,
/// and a third the time that it spent spinning instead.
class StackWriter {
 public:
  StackWriter(Recording& recording, ThreadId thread);

  /// In order of time.
  void add(TimeRange span, const SampledStack& stack);
  Time reached() const { return end_; }
  /// Writes all that is open.
  void flush();

 private:
  void closeFrom(std::size_t depth);
  void closeHotspot();
  Event open(const SampledFrame& frame, Time start);

  Recording& recording_;
  TrackId stacks_;
  ThreadId thread_;
  DescriptorId spin_;
  std::vector<Event> open_;
  std::optional<Event> hotspot_;
  Time end_ = 0;
};

}  // namespace kernlane::recorder
