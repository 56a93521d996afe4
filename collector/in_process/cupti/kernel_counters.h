#pragma once

/// The second run of `--metrics`: hardware counters for each kernel, in place of a timeline.
namespace kernlane::inject {

bool countersAreWanted();
/// Call once CUPTI is loaded.
void startCounting();

}  // namespace kernlane::inject
