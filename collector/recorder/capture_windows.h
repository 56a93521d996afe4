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

  /// From the first moment of `span` that is wanted to the last. Empty if none is.
  TimeRange clip(TimeRange span) const {
    if (!hasTriggers_) return span.clippedTo(limits_);
    const auto first = std::ranges::upper_bound(windows_, span.begin, {}, &TimeRange::end);
    const auto after = std::ranges::lower_bound(windows_, span.end, {}, &TimeRange::begin);
    return first < after ? span.clippedTo({first->begin, after[-1].end}).clippedTo(limits_) : TimeRange();
  }

 private:
  TimeRange limits_;
  bool hasTriggers_;
  std::vector<TimeRange> windows_;
  std::set<ProcessId> opening_;
};

}  // namespace kernlane::recorder
