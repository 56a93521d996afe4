#pragma once

#include <QString>

#include "model/trace/trace.h"

namespace kernlane {

constexpr bool holdsBytes(TrackKind kind) { return kind == TrackKind::Allocations || kind == TrackKind::TensorBytes; }

/// A quantity over time, such as power or the memory in use. Each reading holds until the next.
class Readings {
 public:
  Readings() = default;
  Readings(TrackKind kind, SharedList<Sample> samples);

  bool empty() const { return samples_.empty(); }
  /// kNoReading if none holds within `range`. Exact, without a look at each.
  std::int64_t highestIn(TimeRange range) const;
  QString text(std::int64_t value) const;

 private:
  static constexpr std::size_t kInBlock = 128;

  SharedList<Sample> samples_;
  std::vector<std::int64_t> highestOfBlocks_;
  bool areBytes_ = false;
};

}  // namespace kernlane
