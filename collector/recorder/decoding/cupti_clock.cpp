#include "collector/recorder/decoding/cupti_clock.h"

#include <ranges>

#include "collector/shared/wire/clock.h"

namespace kernlane::recorder {

void CuptiClock::add(Time at, Duration lead, bool hasStepped) {
  constexpr std::size_t kMaxEpochs = 16;
  constexpr std::size_t kMaxMeasurements = 1 << 14;
  if (!isValidTime(lead) || !isValidTime(at + lead)) return;
  if (hasStepped || epochs_.empty() || at + lead <= epochs_.back().back().cuptiTime) epochs_.emplace_back();
  epochs_.back().push_back({at + lead, lead});
  if (epochs_.back().size() > kMaxMeasurements) epochs_.back().pop_front();
  if (epochs_.size() <= kMaxEpochs) return;
  // The oldest one goes, unless the GPU's times are still in it.
  epochs_.erase(epochs_.begin() + (epochOfGpu_ == 0 ? 1 : 0));
  if (epochOfGpu_ > 0) --epochOfGpu_;
}

Time CuptiClock::convertIn(const Epoch& epoch, std::uint64_t time) {
  const auto reading = static_cast<Time>(std::min<std::uint64_t>(time, kTimeLimit));
  const auto after = std::ranges::upper_bound(epoch, reading, {}, &Measurement::cuptiTime);
  Duration lead = after == epoch.begin() ? after->lead : after[-1].lead;
  if (after != epoch.begin() && after != epoch.end()) {
    const double share = static_cast<double>(reading - after[-1].cuptiTime) /
                         static_cast<double>(after->cuptiTime - after[-1].cuptiTime);
    lead += scaled(after->lead - lead, share);
  }
  return std::clamp(reading - lead, -kTimeLimit, kTimeLimit);
}

Time CuptiClock::convertOne(std::uint64_t time, TimeRange possible) const {
  // The GPU's clock is matched to the CPU's only this well.
  constexpr Duration kSlack = kMillisecond;
  const auto missIn = [&](std::size_t epoch) {
    const Time converted = convertIn(epochs_[epoch], time);
    return std::max({possible.begin - converted, converted - possible.end, kSlack});
  };
  std::size_t best = epochOfGpu_;
  for (std::size_t epoch = epochs_.size(); hasStepped() && epoch-- > 0;) {
    if (missIn(epoch) < missIn(best)) best = epoch;
  }
  if (hasStepped() && missIn(best) == kSlack) epochOfGpu_ = best;
  return convertIn(epochs_[best], time);
}

TimeRange CuptiClock::convert(std::uint64_t start, std::uint64_t end, TimeRange possible) const {
  if (epochs_.empty()) return {static_cast<Time>(start % kTimeLimit), static_cast<Time>(end % kTimeLimit)};
  const Time begin = convertOne(start, possible);
  return {begin, convertOne(end, {begin, possible.end})};
}

Time CuptiClock::convertRecent(std::uint64_t time) const {
  Time converted = static_cast<Time>(time % kTimeLimit);
  for (const Epoch& epoch : std::views::reverse(epochs_)) {
    converted = convertIn(epoch, time);
    if (!hasStepped() || (converted >= epoch.front().cuptiTime - epoch.front().lead && converted <= wire::now())) break;
  }
  return converted;
}

}  // namespace kernlane::recorder
