#pragma once

#include <optional>
#include <string>
#include <vector>

namespace kernlane::recorder {

struct DriverFacts {
  std::string version;  ///< The newest CUDA that it supports.
  std::string failure;  ///< Why it would not start, if it would not.
  std::vector<std::string> gpus;
};

/// Nothing if there is no NVIDIA driver.
std::optional<DriverFacts> askDriver();

/// The smallest CUDA program, for trying the collector on. Returns whether its kernel ran.
bool launchOneKernel();

}  // namespace kernlane::recorder
