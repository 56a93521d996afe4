#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace kernlane {

/// A metric or an event of the GPUs from Maxwell to Volta.
struct NvprofCounter {
  enum Kind : std::uint8_t { Real, Count, Percent, BytesPerSecond, Level, Event };

  const char* name;
  Kind kind;
  std::array<std::uint32_t, 12> ids;  ///< One for each family of chips, then zeros. Events are numbered by themselves.
};

std::span<const NvprofCounter> nvprofCounters();

}  // namespace kernlane
