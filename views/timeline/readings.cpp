#include "views/timeline/readings.h"

#include "model/records/units.h"
#include "views/text.h"

namespace kernlane {

Readings::Readings(TrackKind kind, SharedList<Sample> samples)
    : samples_(std::move(samples)), areBytes_(holdsBytes(kind)) {
  if (kind == TrackKind::Allocations) {
    std::vector<Sample> totals(samples_.begin(), samples_.end());
    for (std::size_t i = 1; i < totals.size(); ++i) totals[i].value += totals[i - 1].value;
    samples_ = SharedList(std::move(totals));
  }
  for (std::span rest(samples_.begin(), samples_.end()); rest.size() >= kInBlock; rest = rest.subspan(kInBlock))
    highestOfBlocks_.push_back(std::ranges::max(rest.first(kInBlock), {}, &Sample::value).value);
}

std::int64_t Readings::highestIn(TimeRange range) const {
  const auto countUpTo = [this](Time time) {
    return static_cast<std::size_t>(std::ranges::upper_bound(samples_, time, {}, &Sample::time) - samples_.begin());
  };
  const std::size_t last = countUpTo(std::max(range.begin, range.end - 1));
  std::int64_t highest = kNoReading;
  for (std::size_t i = std::max<std::size_t>(countUpTo(range.begin), 1) - 1; i < last;) {
    const bool isWholeBlock = i % kInBlock == 0 && i + kInBlock <= last;
    highest = std::max(highest, isWholeBlock ? highestOfBlocks_[i / kInBlock] : samples_[i].value);
    i += isWholeBlock ? kInBlock : 1;
  }
  return highest;
}

QString Readings::text(std::int64_t value) const {
  if (areBytes_) return shown(formatBytes(std::max<std::int64_t>(value, 0)));
  return value == kNoReading ? "Not sampled" : shown(formatCount(value));
}

}  // namespace kernlane
