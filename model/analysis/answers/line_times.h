#pragma once

#include "model/analysis/analysis.h"

namespace kernlane {

/// What each of the user's lines costs, with the library code that it calls.
struct LineTimes {
  explicit LineTimes(const Analysis& analysis);

  struct Times {
    Duration cpu = 0;
    Duration gpu = 0;
    Duration idle = 0;  ///< Of the GPUs, while they waited for a thread that was here.
  };
  std::map<std::string, std::map<std::uint32_t, Times>, std::less<>> byFile;
};

}  // namespace kernlane
