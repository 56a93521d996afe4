#pragma once

#include "model/analysis/answers/path_account.h"
#include "model/analysis/threads/pools.h"
#include "model/analysis/threads/whereabouts.h"

namespace kernlane {

/// What a step had more of on the critical path than a steady step has.
struct StepCause {
  PathAccount::Entry main;  ///< Of the use and thread with most of the excess, the name with most.
  Duration excess = 0;      ///< Of that use and thread.
};

/// The cause of each slow or warm-up step that the critical path runs through.
struct StepCauses : std::map<std::uint32_t, StepCause> {
  explicit StepCauses(const Analysis& analysis);
};

/// "loader was blocked in read", "the kernel sort ran longer".
std::string describe(const Trace& trace, const StepCause& cause);

/// "in fsync on state.bin".
std::string describeWait(const Trace& trace, DescriptorId wait);
/// "blocked in fsync on state.bin", "without a free core".
std::string describeObstacle(const Trace& trace, std::optional<DescriptorId> obstacle);

/// For a cause that is a thread's own time.
Place placeOf(const Trace& trace, const StepCause& cause);

}  // namespace kernlane
