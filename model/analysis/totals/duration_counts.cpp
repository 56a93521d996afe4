#include "model/analysis/totals/duration_counts.h"

#include <algorithm>
#include <bit>

namespace kernlane {
namespace {

/// Good to one part in 4,000, which is more than is shown.
constexpr int kLeadingBits = 13;

Duration rounded(Duration time) {
  const int dropped = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(std::abs(time)))) - kLeadingBits;
  return dropped > 0 ? time >> dropped << dropped : time;
}

}  // namespace

void DurationCounts::count() {
  for (const Duration duration : listed_) ++counts_[of_ == Of::Events ? duration : rounded(duration)];
  listed_.clear();
}

DurationCounts::Sorted DurationCounts::take() {
  if (counts_.empty()) of_ = Of::Events;
  count();
  Sorted sorted;
  sorted.assign(counts_.begin(), counts_.end());
  std::ranges::sort(sorted);
  for (const auto& [value, times] : sorted) sorted.count += times;
  *this = DurationCounts();
  return sorted;
}

Duration DurationCounts::Sorted::nth(std::int64_t position) const {
  return std::ranges::find_if(*this, [&](const auto& entry) { return (position -= entry.second) < 0; })->first;
}

}  // namespace kernlane
