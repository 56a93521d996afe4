#pragma once

#include <map>

#include "model/analysis/analysis.h"

namespace kernlane {

/// An instant on one thread that another waits for.
struct Cue {
  ThreadId thread{};
  Time time = 0;
};

struct ThreadWait {
  TimeRange span;
  std::vector<Cue> until;  ///< Empty if it waited for a thread that the trace does not follow.
  std::optional<EventRef> recorded;
};

struct ThreadLife {
  TimeRange span;
  std::optional<Cue> startedBy;
  std::vector<ThreadWait> waits;  ///< None overlaps a call or another wait.
  bool endsTheRun = true;         ///< False for a thread that may idle on after its work is done.
};

/// When each thread that matters lived, who started it, and when it waited for another. Starts and joins are taken
/// from the recording where it has them, and otherwise inferred from when the threads were active.
std::map<ThreadId, ThreadLife> threadLives(const Analysis& analysis);

}  // namespace kernlane
