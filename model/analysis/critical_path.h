#pragma once

#include <deque>

#include "model/analysis/dependency_graph.h"

namespace kernlane {

/// The chain of work and waits that sets the length of the run: nothing off it can shorten the run.
class CriticalPath {
 public:
  explicit CriticalPath(const Analysis& analysis);

  enum class Kind : std::uint8_t {
    Operation,  ///< `index` is an operation.
    Latency,    ///< The delay before operation `index` began.
    Step,       ///< `index` is a step; this is the part of it that was not waiting.
    OwnTime,    ///< The thread's own time before step `index`.
  };
  struct Segment {
    TimeRange span;
    std::uint32_t index = 0;
    Kind kind{};
  };

  /// In order of time, end to end, and cut to the window.
  std::deque<Segment> segments;
};

}  // namespace kernlane
