#pragma once

#include <set>

#include "model/analysis/threads/function_tally.h"
#include "model/analysis/threads/whereabouts.h"

namespace kernlane {

/// A part of a thread's own work that a user would fix by itself: one function that its loop calls, with its callees.
struct Task {
  struct Function {
    Place place;  ///< Its hottest line.
    double share = 0;
  };
  std::vector<Function> functions;  ///< The hottest first, with their shares of the task.
  double share = 0;                 ///< Of all that was tallied.
  std::set<NameId> sampled;         ///< The functions that its samples are in, with the helpers.
};

/// The largest first. The loop is known by the calls to CUDA that `looping` makes, so without those there is one task.
/// Time in a helper that has several callers counts for its caller.
std::vector<Task> tasksOf(const Trace& trace, const FunctionTally& tally, ThreadId looping);

}  // namespace kernlane
