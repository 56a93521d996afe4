#pragma once

#include <span>
#include <vector>

#include "model/ranks/parts.h"

namespace kernlane {

/// The parts that make up one collective or one message. They lie next to one another.
struct Match {
  std::uint32_t first = 0;
  std::uint32_t count = 0;
  /// Rule where the parts say that they belong together, and Inferred where only their times do.
  Basis basis{};
};

/// Puts every part in one match, by itself if it has no partner, and reorders them to suit.
std::vector<Match> matchParts(std::vector<Part>& parts);

/// Two hosts' clocks are within this of each other once they have been lined up.
constexpr Duration kHostSlack = 200 * kMicrosecond;

}  // namespace kernlane
