#pragma once

#include "model/analysis/threads/thread_lives.h"

namespace kernlane {

/// Ranges that may each be one round of a thread's loop. Their names differ at most in their numbers.
struct StepRanges {
  std::vector<TimeRange> spans;  ///< In order, and none within another.
  bool isDeclared = false;       ///< A framework says that they are steps.
};

/// Those that recur and hold most of the calls that `thread` and its helpers make. The likeliest comes first.
std::vector<StepRanges> findStepRanges(const Trace& trace, const ThreadLives& lives, ThreadId thread);

}  // namespace kernlane
