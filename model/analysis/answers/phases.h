#pragma once

#include "model/analysis/analysis.h"
#include "model/trace/stretches.h"

namespace kernlane {

enum class Phase : std::uint8_t {
  Starting,   ///< Until CUDA has a context or, where the trace does not show that, until the first kernel.
  Preparing,  ///< From there to the first kernel.
  WarmUp,
  Steady,  ///< The steady steps or, without steps, all from the first kernel to the last work.
  SlowStep,
  Aside,  ///< Among the GPU's work, but before or after the loop.
  Exit,   ///< After the last GPU work.
  Unrecorded,
};

/// The whole trace, divided by what the program was about.
struct Phases {
  explicit Phases(const Analysis& analysis);

  struct Part {
    Phase phase{};
    std::uint32_t step = 0;  ///< For a slow or warm-up step, which is a part by itself.
  };
  /// They cover all time, end to end.
  std::vector<TimeRange> spans;
  std::vector<Part> parts;

  Stretches during(std::initializer_list<Phase> phases, TimeRange window) const;
};

}  // namespace kernlane
