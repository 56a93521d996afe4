#pragma once

#include <vector>

#include "model/analysis/analysis.h"
#include "model/trace/stretches.h"

namespace kernlane {

/// When a job stands waiting, and for whom. It needs no pairing of one rank's calls with another's, so it holds for
/// collectives, rings and pipelines alike.
struct Lateness {
  explicit Lateness(const Analysis& analysis);

  struct Rank {
    ProcessId process{};
    Stretches waiting;  ///< For another rank to arrive.
    Stretches late;     ///< The stalls in which it is not communicating.
  };

  std::vector<Rank> ranks;  ///< In order of their numbers.
  Stretches stalls;         ///< When half of the ranks or more are waiting.
};

}  // namespace kernlane
