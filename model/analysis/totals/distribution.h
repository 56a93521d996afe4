#pragma once

#include <map>
#include <optional>
#include <vector>

#include "model/analysis/analysis.h"

namespace kernlane {

/// How one kernel's or copy's durations are spread, and how long it waits to start.
struct Distribution {
  static constexpr std::size_t kBins = 24;

  EventKind kind{};
  Tally tally;
  Duration median = 0;
  Duration p95 = 0;
  /// Equal steps from the shortest to the longest.
  std::array<std::int64_t, kBins> histogram{};
  /// From the start of the call to the start of the work, queueing included.
  std::optional<Duration> medianLatency;
  std::optional<Duration> longestLatency;
  EventRef longest;
};

struct Distributions {
  explicit Distributions(const Analysis& analysis);

  std::map<NameId, Distribution> byName;
};

}  // namespace kernlane
