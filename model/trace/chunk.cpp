#include "model/trace/chunk.h"

#include <algorithm>
#include <array>

namespace kernlane {

Chunk::Chunk(std::span<const Event> events)
    : starts_(events.size()),
      durations_(events.size()),
      descriptors_(events.size()),
      correlations_(events.size()),
      blockStarts_((events.size() + kBlock - 1) / kBlock),
      blocks_(blockStarts_.size()) {
  Duration longestInBlock = 0;
  for (std::size_t i = 0; i < events.size(); ++i) {
    const Event& event = events[i];
    starts_[i] = event.start;
    descriptors_[i] = event.descriptor;
    correlations_[i] = event.correlation;
    durations_[i] = static_cast<std::uint32_t>(event.duration);
    if (event.duration >= kLong) {
      durations_[i] = kLong | static_cast<std::uint32_t>(longDurations_.size());
      longDurations_.push_back(event.duration);
    }
    Block& block = blocks_[i / kBlock];
    if (i % kBlock == 0) {
      blockStarts_[i / kBlock] = event.start;
      block.busyBefore = busy_;
      longestInBlock = -1;
    }
    if (event.duration > longestInBlock) {
      longestInBlock = event.duration;
      block.longest = static_cast<std::uint32_t>(i);
      block.longestDuration = durations_[i];
    }
    busy_ += event.duration;
    if (event.correlation != 0) lowestCorrelation_ = std::min(lowestCorrelation_, event.correlation);
    highestCorrelation_ = std::max(highestCorrelation_, event.correlation);
  }
  correlationsAscend_ = std::ranges::is_sorted(correlations_);
  tally(events);
}

IndexRange Chunk::mayHaveCorrelationsIn(std::uint32_t low, std::uint32_t high) const {
  if (low > highestCorrelation_ || high < lowestCorrelation_) return {};
  if (!correlationsAscend_) return {0, size()};
  return {static_cast<std::size_t>(std::ranges::lower_bound(correlations_, low) - correlations_.begin()),
          static_cast<std::size_t>(std::ranges::upper_bound(correlations_, high) - correlations_.begin())};
}

void Chunk::tally(std::span<const Event> events) {
  constexpr std::size_t kMaxTallies = 192;
  constexpr std::size_t kSlots = 1024;
  std::array<std::uint8_t, kSlots> positions{};  // open addressing; 0 is free
  for (const Event& event : events) {
    std::size_t slot = indexOf(event.descriptor) % kSlots;
    while (positions[slot] != 0 && tallies_[positions[slot] - 1].first != event.descriptor) slot = (slot + 1) % kSlots;
    if (positions[slot] == 0) {
      if (tallies_.size() == kMaxTallies) {
        tallies_.clear();
        break;
      }
      tallies_.emplace_back(event.descriptor, Tally());
      positions[slot] = static_cast<std::uint8_t>(tallies_.size());
    }
    tallies_[positions[slot] - 1].second.add(event.duration);
  }
  tallies_.shrink_to_fit();
}

std::size_t Chunk::countBefore(Time time) const {
  const std::size_t blocksBefore = std::ranges::lower_bound(blockStarts_, time) - blockStarts_.begin();
  if (blocksBefore == 0) return 0;
  std::size_t count = (blocksBefore - 1) * kBlock;
  for (std::size_t i = count, end = std::min(i + kBlock, size()); i < end; ++i) count += starts_[i] < time ? 1 : 0;
  return count;
}

Duration Chunk::busyIn(std::size_t count) const {
  if (count == size()) return busy_;
  Duration busy = blocks_[count / kBlock].busyBefore;
  for (std::size_t i = count - count % kBlock; i < count; ++i) busy += duration(i);
  return busy;
}

std::size_t Chunk::longestIn(std::size_t first, std::size_t last) const {
  std::size_t best = first;
  Duration bestDuration = -1;
  const auto consider = [&](std::size_t i, Duration length) {
    if (length <= bestDuration) return;
    best = i;
    bestDuration = length;
  };
  for (std::size_t i = first; i < last;) {
    const Block& block = blocks_[i / kBlock];
    const std::size_t stop = std::min(last, (i / kBlock + 1) * kBlock);
    if (block.longest >= i && block.longest < stop) {
      consider(block.longest, expand(block.longestDuration));
    } else if (expand(block.longestDuration) > bestDuration) {
      for (; i < stop; ++i) consider(i, duration(i));
    }
    i = stop;
  }
  return best;
}

}  // namespace kernlane
