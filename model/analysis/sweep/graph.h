#pragma once

#include "model/analysis/graph/tape.h"

namespace kernlane {

/// What each operation and each call had to wait for, from one forward sweep over the whole trace. Edges come from
/// records and from CUDA's rules; times only measure a wait, refute an edge, or explain what nothing else does.
struct Graph {
  explicit Graph(const Analysis& analysis);

  /// A node that the run cannot end before.
  struct Finish {
    std::uint64_t position = 0;
    Time time = kNoTime;
  };
  struct Issuer {
    std::int64_t operations = 0;
    TimeRange span = TimeRange::none();  ///< Of its calls that issued work.
  };

  Tape tape;
  /// Besides all GPU work: the wait that covers a process's last work, and its main thread's end if that follows.
  std::vector<Finish> finishes;
  Finish last;  ///< Of those and the work.
  TimeRange workSpan = TimeRange::none();
  IdVector<ThreadId, Issuer> issuers;
  std::vector<ThreadId> lastIssuerOfRow;

  std::int64_t operations = 0;
  /// Launches without their work, and work without its times or, once the backlog has run, without its launch.
  std::int64_t incomplete = 0;
  bool hasGuesses = false;
};

}  // namespace kernlane
