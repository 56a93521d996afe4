#pragma once

#include <algorithm>
#include <set>
#include <vector>

#include "model/records/ids.h"
#include "model/records/time.h"

namespace kernlane::recorder {

/// When the user wants a recording, for what the recorder sees at all times: waits, switches and samples.
class CaptureWindows {
 public:
  /// With triggers, only while some process has one open within `limits`.
  explicit CaptureWindows(TimeRange limits = TimeRange::all(), bool hasTriggers = false)
      : limits_(limits), hasTriggers_(hasTriggers) {}

  void open(ProcessId process, Time time) {
    if (opening_.empty())
      windows_.push_back({std::max(time, windows_.empty() ? time : windows_.back().end), kTimeLimit});
    opening_.insert(process);
  }
  void close(ProcessId process, Time time) {
    if (opening_.erase(process) != 0 && opening_.empty()) windows_.back().end = std::max(time, windows_.back().begin);
  }

  /// Each does nothing if it is so already.
  void pause(Time time) {
    if (!isPaused()) pauses_.push_back({time, kTimeLimit});
  }
  /// Returns the pause that it ends.
  TimeRange resume(Time time) {
    if (!isPaused()) return TimeRange::none();
    pauses_.back().end = std::max(time, pauses_.back().begin);
    return pauses_.back();
  }
  bool isPaused() const { return !pauses_.empty() && pauses_.back().end == kTimeLimit; }
  /// Empty if there was none.
  TimeRange pauseAt(Time time) const {
    const auto pause = std::ranges::upper_bound(pauses_, time, {}, &TimeRange::end);
    return pause != pauses_.end() && pause->begin <= time ? *pause : TimeRange();
  }

  /// From the first moment of `span` that is wanted to the last. Empty if none is.
  TimeRange clip(TimeRange span) const {
    if (const TimeRange pause = pauseAt(span.begin); !pause.empty()) span.begin = std::min(pause.end, span.end);
    if (const TimeRange pause = pauseAt(span.end); !pause.empty()) span.end = std::max(pause.begin, span.begin);
    if (!hasTriggers_) return span.clippedTo(limits_);
    const auto first = std::ranges::upper_bound(windows_, span.begin, {}, &TimeRange::end);
    const auto after = std::ranges::lower_bound(windows_, span.end, {}, &TimeRange::begin);
    return first < after ? span.clippedTo({first->begin, after[-1].end}).clippedTo(limits_) : TimeRange();
  }
  bool wants(Time time) const { return !clip({time, time + 1}).empty(); }

 private:
  TimeRange limits_;
  bool hasTriggers_;
  std::vector<TimeRange> windows_;
  std::vector<TimeRange> pauses_;
  std::set<ProcessId> opening_;
};

}  // namespace kernlane::recorder
