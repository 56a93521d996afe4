#pragma once

#include "model/analysis/analysis.h"

namespace kernlane {

/// An instant on one thread that another waits for.
struct Cue {
  ThreadId thread{};
  Time time = 0;
  auto operator<=>(const Cue&) const = default;
};

struct ThreadWait {
  TimeRange span;
  std::vector<Cue> until;  ///< Empty if it waited for a thread that the trace does not follow.
  Basis basis = Basis::Recorded;
};

struct ThreadLife {
  TimeRange span = TimeRange::none();
  const Lane* calls = nullptr;
  std::optional<Cue> startedBy;
  std::vector<ThreadWait> waits;  ///< In order. None overlaps a call or another wait.
  /// The thread that hands it all its work and waits for it meanwhile, or else itself.
  ThreadId owner{};

  bool isFollowed() const { return span.begin <= span.end; }
  /// The stretch around `time` in which it makes no call; empty if it is in one.
  TimeRange pauseAround(Time time) const;
};

/// When each thread that matters lived, who started it, and when it waited for another: from the recording where it
/// says, and otherwise inferred.
struct ThreadLives : IdVector<ThreadId, ThreadLife> {
  explicit ThreadLives(const Analysis& analysis);
};

}  // namespace kernlane
