#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <vector>

namespace kernlane {

/// Nanoseconds on the trace's own clock, often the Unix epoch: too large for a double.
using Time = std::int64_t;
using Duration = std::int64_t;

constexpr Duration kMicrosecond = 1'000;
constexpr Duration kMillisecond = 1'000'000;
constexpr Duration kSecond = 1'000'000'000;

/// Every valid time lies within this distance of zero, so differences cannot overflow.
constexpr Time kTimeLimit = (Time{1} << 62) - 1;
constexpr Time kNoTime = std::numeric_limits<Time>::min();

constexpr bool isValidTime(Time time) { return time > -kTimeLimit && time < kTimeLimit; }

/// Half open: `end` is not part of it.
struct TimeRange {
  Time begin = 0;
  Time end = 0;

  static constexpr TimeRange all() { return {-kTimeLimit, kTimeLimit}; }
  /// The starting value for `cover`.
  static constexpr TimeRange none() { return {kTimeLimit, -kTimeLimit}; }

  constexpr Duration length() const { return end > begin ? end - begin : 0; }
  constexpr bool empty() const { return end <= begin; }
  constexpr bool contains(Time time) const { return time >= begin && time < end; }
  constexpr TimeRange clippedTo(TimeRange other) const {
    return {std::max(begin, other.begin), std::min(end, other.end)};
  }
  constexpr void cover(TimeRange other) {
    begin = std::min(begin, other.begin);
    end = std::max(end, other.end);
  }
  /// Whether an event shows within this range. One of zero length does when its instant is inside.
  constexpr bool shows(TimeRange event) const {
    return event.begin < end && (event.end > begin || event.begin >= begin);
  }
  bool operator==(const TimeRange&) const = default;
};

/// The time that spans cover between them, however they overlap. They must be added in order of their beginnings.
class Coverage {
 public:
  void add(TimeRange span) {
    total_ += TimeRange{std::max(span.begin, until_), span.end}.length();
    until_ = std::max(until_, span.end);
  }
  Duration total() const { return total_; }

 private:
  Duration total_ = 0;
  Time until_ = kNoTime;
};

/// Reorders `values`, which must not be empty.
inline Duration medianOf(std::vector<Duration>& values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return values.size() % 2 == 1 ? *middle : (*middle + *std::max_element(values.begin(), middle)) / 2;
}

/// `time` times `factor`.
inline Duration scaled(Duration time, double factor) {
  return static_cast<Duration>(static_cast<double>(time) * factor);
}

}  // namespace kernlane
