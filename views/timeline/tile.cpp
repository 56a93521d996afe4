#include "views/timeline/tile.h"

#include "model/records/units.h"

namespace kernlane {
namespace {

/// With more events than this in a tile, asking the lane's index about each bucket is quicker than visiting them.
constexpr std::size_t kIndexPaysFrom = 24 * Tile::kBuckets;
constexpr int kNarrowestBox = 4;     // buckets
constexpr int kFaintestAlpha = 120;  // so that one short event still shows
constexpr int kDimAlpha = 36;

bool mustVisitAll(const Stripe& stripe, const Colouring& colouring) {
  return stripe.filter || colouring.dimsAnything();
}

template <class Visit>
void forEachShown(const Stripe& stripe, const Lane& lane, IndexRange positions, Visit visit) {
  lane.forEachChunk(positions, [&](const Chunk& chunk, std::size_t base, IndexRange part) {
    if (stripe.filter && !mayHoldAny(chunk, *stripe.filter)) return;
    for (std::size_t i = part.first; i < part.last; ++i) {
      if (!stripe.filter || (*stripe.filter)[chunk.descriptor(i)] != 0) visit(base + i, chunk[i]);
    }
  });
}

struct Bucket {
  Duration busy = 0;
  Event longest{.duration = -1};
  EventRef place;
  bool bright = false;

  void add(EventRef from, const Event& event, Duration time, bool isBright) {
    if (isBright && !bright) *this = {.bright = true};
    if (isBright != bright) return;
    busy += time;
    if (event.duration <= longest.duration) return;
    longest = event;
    place = from;
  }
};

using Buckets = std::array<Bucket, Tile::kBuckets>;

void fillByVisiting(Buckets& buckets, const Stripe& stripe, const Stripe::Part& part, Tile::Key key,
                    const Colouring& colouring) {
  const TimeRange span = key.span();
  const bool dims = colouring.dimsAnything();
  forEachShown(stripe, *part.lane, part.lane->within(span), [&](std::size_t index, const Event& event) {
    const bool bright = !dims || colouring.isBright(stripe, part.placeOf(index), event);
    Time from = std::max(event.start, span.begin) - span.begin;
    const Time to = std::min(event.end(), span.end) - span.begin;
    do {
      const Time next = std::min(to, ((from >> key.level) + 1) << key.level);
      buckets[from >> key.level].add(part.placeOf(index), event, next - from, bright);
      from = next;
    } while (from < to);
  });
}

void fillByIndex(Buckets& buckets, const Stripe::Part& part, Tile::Key key) {
  const Lane& lane = *part.lane;
  for (int i = 0; i < Tile::kBuckets; ++i) {
    const TimeRange range{key.span().begin + (Time{i} << key.level), key.span().begin + (Time{i + 1} << key.level)};
    const IndexRange shown = lane.within(range);
    if (shown.empty()) continue;
    const std::size_t longest = lane.longestIn(shown);
    buckets[i].add(part.placeOf(longest), lane[longest], lane.busyTime(range, shown), true);
  }
}

}  // namespace

Tile::Tile(const Stripe& stripe, Key key, const Colouring& colouring) {
  Buckets buckets;
  for (const Stripe::Part& part : stripe.parts) {
    if (mustVisitAll(stripe, colouring) || part.lane->within(key.span()).size() < kIndexPaysFrom) {
      fillByVisiting(buckets, stripe, part, key, colouring);
    } else {
      fillByIndex(buckets, part, key);
    }
  }
  const Duration width = Duration{1} << key.level;
  for (int i = 0; i < kBuckets; ++i) {
    const Bucket& bucket = buckets[i];
    if (bucket.longest.duration < 0) continue;
    const double share = std::min(1.0, shareOf(bucket.busy, width));
    const auto alpha = static_cast<QRgb>(bucket.bright ? kFaintestAlpha + share * (255 - kFaintestAlpha) : kDimAlpha);
    pixels[i] = qPremultiply((colouring.colourOf(stripe, bucket.place, bucket.longest) & RGB_MASK) | alpha << 24);
    const bool isWide = bucket.longest.duration / kNarrowestBox >= width || key.level == 0;
    if (isWide && (boxes.empty() || boxes.back().event != bucket.longest))
      boxes.push_back({bucket.longest, bucket.bright});
  }
}

std::size_t Tile::cost(const Stripe& stripe, Key key, const Colouring& colouring) {
  std::size_t total = 0;
  for (const Stripe::Part& part : stripe.parts) {
    const std::size_t count = part.lane->within(key.span()).size();
    total += mustVisitAll(stripe, colouring) ? count : std::min(count, 4 * kIndexPaysFrom);
  }
  return total;
}

std::optional<Hit> longestWithin(const Stripe& stripe, TimeRange range) {
  std::optional<Hit> best;
  for (const Stripe::Part& part : stripe.parts) {
    const auto consider = [&](std::size_t index, const Event& event) {
      if (!best || event.duration > best->event.duration) best = {&part, index, event};
    };
    const IndexRange shown = part.lane->within(range);
    if (stripe.filter) {
      forEachShown(stripe, *part.lane, shown, consider);
    } else if (!shown.empty()) {
      const std::size_t longest = part.lane->longestIn(shown);
      consider(longest, (*part.lane)[longest]);
    }
  }
  return best;
}

}  // namespace kernlane
