#pragma once

#include <span>
#include <vector>

#include "model/records/event.h"

namespace kernlane {

/// Positions [first, last) within a lane or a chunk.
struct IndexRange {
  std::size_t first = 0;
  std::size_t last = 0;

  std::size_t size() const { return last - first; }
  bool empty() const { return last == first; }
};

/// How often something happened and how long it took.
struct Tally {
  std::int64_t count = 0;
  Duration total = 0;
  Duration shortest = kTimeLimit;
  Duration longest = 0;

  void add(Duration duration) { add({1, duration, duration, duration}); }
  void add(const Tally& other) {
    count += other.count;
    total += other.total;
    shortest = std::min(shortest, other.shortest);
    longest = std::max(longest, other.longest);
  }
};

/// A sealed run of one lane's events, as columns of 20 bytes an event, with an index over blocks of 32.
class Chunk {
 public:
  static constexpr std::size_t kCapacity = 4096;
  static constexpr std::size_t kBlock = 32;

  /// `events` are sorted, do not overlap, and number from 1 to kCapacity.
  explicit Chunk(std::span<const Event> events);

  std::size_t size() const { return starts_.size(); }
  Time start(std::size_t i) const { return starts_[i]; }
  Duration duration(std::size_t i) const { return expand(durations_[i]); }
  DescriptorId descriptor(std::size_t i) const { return descriptors_[i]; }
  Event operator[](std::size_t i) const { return {starts_[i], duration(i), descriptors_[i], correlations_[i]}; }

  void prefetch(std::size_t i) const {
    __builtin_prefetch(&starts_[i]);
    __builtin_prefetch(&durations_[i]);
    __builtin_prefetch(&descriptors_[i]);
  }

  /// The number of events that start before `time`.
  std::size_t countBefore(Time time) const;
  /// The summed durations of the first `count` events.
  Duration busyIn(std::size_t count) const;
  /// The first of the longest events in [first, last), which must not be empty.
  std::size_t longestIn(std::size_t first, std::size_t last) const;

  std::span<const std::uint32_t> correlations() const { return correlations_; }
  /// The lowest and highest ids other than 0. The first is the greater if there are none.
  std::pair<std::uint32_t, std::uint32_t> correlationBounds() const {
    return {lowestCorrelation_, highestCorrelation_};
  }
  /// No event outside these positions has an id from `low` to `high`.
  IndexRange mayHaveCorrelationsIn(std::uint32_t low, std::uint32_t high) const;

  /// Totals by descriptor. Empty when so many differ that the list would be no quicker than the events.
  std::span<const std::pair<DescriptorId, Tally>> tallies() const { return tallies_; }

 private:
  /// A stored duration with this bit set is a position in `longDurations_`.
  static constexpr std::uint32_t kLong = 1U << 31;

  struct Block {
    Duration busyBefore = 0;
    std::uint32_t longestDuration = 0;
    std::uint32_t longest = 0;
  };

  Duration expand(std::uint32_t stored) const {
    return (stored & kLong) != 0 ? longDurations_[stored ^ kLong] : stored;
  }
  void tally(std::span<const Event> events);

  std::vector<Time> starts_;
  std::vector<std::uint32_t> durations_;
  std::vector<Duration> longDurations_;
  std::vector<DescriptorId> descriptors_;
  std::vector<std::uint32_t> correlations_;
  std::vector<Time> blockStarts_;
  std::vector<Block> blocks_;
  std::vector<std::pair<DescriptorId, Tally>> tallies_;
  Duration busy_ = 0;
  std::uint32_t lowestCorrelation_ = UINT32_MAX;
  std::uint32_t highestCorrelation_ = 0;
  bool correlationsAscend_ = false;
};

}  // namespace kernlane
