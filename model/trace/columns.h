#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/records/event.h"

namespace kernlane {

/// Events in order that never overlap, at 20 bytes each, with an index over blocks of 32.
class Columns {
 public:
  static constexpr std::size_t kBlock = 32;

  Columns() = default;
  explicit Columns(std::span<const Event> events);

  /// About three bytes an event, for the disk.
  static std::string pack(std::span<const Event> events);
  /// Of what `pack` gave for `size` events, the first of which starts at `start`.
  Columns(std::string_view packed, std::size_t size, Time start);

  static constexpr std::size_t bytesFor(std::size_t events) { return events * 21; }

  std::size_t size() const { return starts_.size(); }
  Time start(std::size_t i) const { return starts_[i]; }
  Duration duration(std::size_t i) const { return expand(durations_[i]); }
  DescriptorId descriptor(std::size_t i) const { return descriptors_[i]; }
  Event operator[](std::size_t i) const { return {starts_[i], duration(i), descriptors_[i], correlations_[i]}; }
  std::span<const std::uint32_t> correlations() const { return correlations_; }
  void prefetch(std::size_t i) const {
    __builtin_prefetch(&starts_[i]);
    __builtin_prefetch(&durations_[i]);
    __builtin_prefetch(&descriptors_[i]);
    __builtin_prefetch(&correlations_[i]);
  }

  /// The number of events that start before `time`.
  std::size_t countBefore(Time time) const;
  /// The summed durations of the first `count` events, which must not be all.
  Duration busyIn(std::size_t count) const;
  /// The first of the longest events in [first, last), which must not be empty.
  std::size_t longestIn(std::size_t first, std::size_t last) const;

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
  /// `eventAt` is asked for each in turn.
  template <class EventAt>
  void fill(std::size_t size, EventAt eventAt);

  std::vector<Time> starts_;
  std::vector<std::uint32_t> durations_;
  std::vector<Duration> longDurations_;
  std::vector<DescriptorId> descriptors_;
  std::vector<std::uint32_t> correlations_;
  std::vector<Time> blockStarts_;
  std::vector<Block> blocks_;
};

}  // namespace kernlane
