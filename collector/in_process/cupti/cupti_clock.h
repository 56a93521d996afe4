#pragma once

#include <cstdint>

/// CUPTI's clock is the wall clock on most systems, and CLOCK_MONOTONIC_RAW on WSL 2. Giving it ours would yield wrong
/// kernel times on CUPTI 12.6 to 13.0, so we measure one against the other instead.
namespace kernlane::inject {

/// Tells the recorder if CUPTI's clock has moved against ours. Call it often, and before any record is handed over.
void measureCuptiClock();

/// For a time of the last few seconds.
std::int64_t fromCuptiTime(std::uint64_t time);

}  // namespace kernlane::inject
