#include "views/timeline/tile.h"

#include <cmath>

#include "model/records/units.h"

namespace kernlane {
namespace {

constexpr int kNarrowestBox = 4;  // buckets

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

/// Events that together are no wider than two buckets, which is a pixel or two, are added as one, so a tile takes about
/// the same time at any zoom.
class Filler {
 public:
  Filler(Buckets& buckets, const Stripe& stripe, const Stripe::Part& part, Tile::Key key, const Colouring& colouring)
      : buckets_(buckets), stripe_(stripe), part_(part), key_(key), colouring_(colouring) {}

  void add(const Chunk& chunk, std::size_t base, IndexRange shown) {
    const auto isWanted = [this](const Chunk::Total& total) { return (*stripe_.filter)[total.descriptor] != 0; };
    if (stripe_.filter && !mayHoldAny(chunk, *stripe_.filter)) return;
    isBright_ = colouring_.isBright(stripe_, part_.origin.track, chunk);
    if (!isBright_) return addEvents(chunk, base, shown);
    const bool isAllWanted =
        !stripe_.filter || (!chunk.tallies().empty() && std::ranges::all_of(chunk.tallies(), isWanted));
    if (isAllWanted && isNarrow(chunk.whole())) return add(chunk.whole(), base);
    if (!isAllWanted)
      return isNarrow(chunk.whole()) && !chunk.tallies().empty() ? addWanted(chunk, base)
                                                                 : addEvents(chunk, base, shown);
    for (std::size_t first = shown.first / Chunk::kInLump * Chunk::kInLump; first < shown.last;
         first += Chunk::kInLump) {
      const Lump lump = chunk.lumps()[first / Chunk::kInLump];
      isNarrow(lump)
          ? add(lump, base)
          : addEvents(chunk, base, {std::max(first, shown.first), std::min(first + Chunk::kInLump, shown.last)});
    }
  }

 private:
  bool isNarrow(const Lump& lump) const { return lump.span.length() <= Duration{2} << key_.level && key_.level > 0; }

  /// `share` of the span is busy.
  void spread(TimeRange span, double share, std::size_t index, const Event& event, bool isBright) {
    const TimeRange tile = key_.span();
    if (!tile.shows(span)) return;
    Time from = std::max(span.begin, tile.begin) - tile.begin;
    const Time to = std::min(span.end, tile.end) - tile.begin;
    do {
      const Time next = std::min(to, ((from >> key_.level) + 1) << key_.level);
      buckets_[from >> key_.level].add(part_.placeOf(index), event, scaled(next - from, share), isBright);
      from = next;
    } while (from < to);
  }

  void add(const Lump& lump, std::size_t base) {
    spread(lump.span, shareOf(lump.busy, lump.span.length()), base + lump.longestAt, lump.longest, isBright_ == true);
  }

  void addWanted(const Chunk& chunk, std::size_t base) {
    Lump wanted{chunk.whole().span, 0, {chunk.whole().span.begin, -1}};
    for (const auto& [descriptor, tally] : chunk.tallies()) {
      if ((*stripe_.filter)[descriptor] == 0) continue;
      wanted.busy += tally.total;
      if (tally.longest > wanted.longest.duration) wanted.longest = {wanted.span.begin, tally.longest, descriptor};
    }
    add(wanted, base);
  }

  void addEvents(const Chunk& chunk, std::size_t base, IndexRange some) {
    for (std::size_t i = some.first; i < some.last; ++i) {
      const Event event = chunk[i];
      if (stripe_.filter && (*stripe_.filter)[event.descriptor] == 0) continue;
      spread(event.span(), 1, base + i, event,
             isBright_ ? *isBright_ : colouring_.isBright(stripe_, part_.placeOf(base + i), event));
    }
  }

  Buckets& buckets_;
  const Stripe& stripe_;
  const Stripe::Part& part_;
  Tile::Key key_;
  const Colouring& colouring_;
  std::optional<bool> isBright_;  ///< Of the chunk in hand, if its events are alike in that.
};

}  // namespace

Tile::Tile(const Stripe& stripe, Key key, const Colouring& colouring) {
  Buckets buckets;
  for (const Stripe::Part& part : stripe.parts) {
    Filler filler(buckets, stripe, part, key, colouring);
    part.lane->forEachChunk(part.lane->within(key.span()), [&](const Chunk& chunk, std::size_t base, IndexRange shown) {
      filler.add(chunk, base, shown);
    });
  }
  const Duration width = Duration{1} << key.level;
  const bool isLoad = stripe.content == Stripe::Content::Load;
  for (int i = 0; i < kBuckets; ++i) {
    const Bucket& bucket = buckets[i];
    if (bucket.longest.duration < 0) continue;
    const double share = std::min(1.0, shareOf(bucket.busy, width * (isLoad ? std::ssize(stripe.parts) : 1)));
    const auto fill = static_cast<QRgb>(bucket.bright ? std::max<long>(kDim + 1, std::lround(share * kFull)) : kDim);
    pixels[i] = (colouring.colourOf(stripe, bucket.place, bucket.longest) & RGB_MASK) | fill << 24;
    const bool isWide = !isLoad && (bucket.longest.duration / kNarrowestBox >= width || key.level == 0);
    if (isWide && (boxes.empty() || boxes.back().event != bucket.longest))
      boxes.push_back({bucket.longest, bucket.bright});
  }
}

std::size_t Tile::cost(const Stripe& stripe, Key key, const Colouring& colouring) {
  std::size_t total = 0;
  for (const Stripe::Part& part : stripe.parts) {
    const std::size_t count = part.lane->within(key.span()).size();
    // Reading a chunk's totals back from disk takes as long as visiting this many events.
    constexpr std::size_t kEventsInADigest = 200;
    const std::size_t visited = kBuckets * (stripe.filter ? Chunk::kCapacity : Chunk::kInLump);
    total += colouring.dims(stripe) || count < visited
                 ? count
                 : std::max(visited, count / Chunk::kCapacity * (stripe.filter ? kEventsInADigest : 1));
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
