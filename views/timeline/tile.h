#pragma once

#include "views/timeline/colouring.h"

namespace kernlane {

/// A stripe's picture over 256 buckets of 2^level nanoseconds. Tiles are aligned to absolute time, so panning
/// reuses them and nothing shimmers.
struct Tile {
  static constexpr int kBuckets = 256;

  struct Key {
    std::size_t stripe = 0;
    int level = 0;
    std::int64_t index = 0;

    TimeRange span() const { return {index * (Time{kBuckets} << level), (index + 1) * (Time{kBuckets} << level)}; }
    auto operator<=>(const Key&) const = default;
  };

  /// An event that is wide enough for an edge, and perhaps a label.
  struct Box {
    Event event;
    bool bright = true;
  };

  Tile(const Stripe& stripe, Key key, const Colouring& colouring);

  /// About how many events making it would visit.
  static std::size_t cost(const Stripe& stripe, Key key, const Colouring& colouring);

  /// In place of its opacity, a colour has kDim or else the share of its bucket that is busy, up to kFull.
  static constexpr int kDim = 1;
  static constexpr int kFull = 255;

  /// The longest event's colour. 0 where there is none.
  std::array<QRgb, kBuckets> pixels{};
  std::vector<Box> boxes;  ///< In order of start.
};

struct Hit {
  const Stripe::Part* part = nullptr;
  std::size_t index = 0;
  Event event;
};

/// The event that gives `range` its colour.
std::optional<Hit> longestWithin(const Stripe& stripe, TimeRange range);

}  // namespace kernlane
