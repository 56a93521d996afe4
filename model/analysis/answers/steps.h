#pragma once

#include "model/analysis/analysis.h"

namespace kernlane {

/// One round of the user's loop. It ends when both its calls and its GPU work have, so steps lie end to end.
struct Step {
  enum class Pace : std::uint8_t { Steady, WarmUp, Slow };
  TimeRange span;
  Pace pace{};
};

/// Those of the steady steps, in order.
std::vector<Duration> steadyLengths(std::span<const Step> steps);

/// The loop of the thread that has most of the critical path: from its ranges, or else from the repetition of its work.
struct Steps {
  explicit Steps(const Analysis& analysis);

  std::vector<Step> all;  ///< Empty if nothing recurs.
  Duration usual = 0;     ///< The mean of the steady ones.
  ThreadId thread = ThreadId::None;
  std::int64_t callsInEach = 0;  ///< That issue work, on average.
};

}  // namespace kernlane
