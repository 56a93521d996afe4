#pragma once

#include "model/analysis/analysis.h"

namespace kernlane {

/// Threads that seem to keep pace with another, as a prefetcher does: their long pauses are then waits, and would
/// shrink if their leader were faster. Nothing records that, so a thread counts if it issues work now and then, and
/// stops when its process's busiest thread does.
struct Followers {
  explicit Followers(const Analysis& analysis);

  struct Follower {
    ThreadId leader = ThreadId::None;
    /// It sleeps in its pauses while its leader hardly pauses at all. Otherwise either may be setting the pace.
    bool isLikely = false;
  };
  IdVector<ThreadId, Follower> threads;
};

/// Sleeping and waking take tens of microseconds, so a shorter pause is work.
constexpr Duration kLongPause = kMillisecond;

}  // namespace kernlane
