#pragma once

#include <cstdint>

namespace kernlane {

/// A choice below `count` that looks random and always comes out the same. To take every nth of something instead would
/// fall in step with the program's loop.
constexpr std::uint64_t scattered(std::uint64_t number, std::uint64_t count) {
  constexpr std::uint32_t kGoldenRatio = 2654435761U;  // of 2^32
  return (static_cast<std::uint32_t>(number) * kGoldenRatio) * count >> 32;
}

}  // namespace kernlane
