#include "model/trace/event_search.h"

namespace kernlane {

bool mayHoldAny(const Chunk& chunk, const DescriptorSet& wanted) {
  return chunk.tallies().empty() ||
         std::ranges::any_of(chunk.tallies(), [&](const auto& entry) { return wanted[entry.first] != 0; });
}

std::int64_t countMatches(const Trace& trace, const DescriptorSet& wanted) {
  std::int64_t count = 0;
  for (const Track& track : trace.tracks) {
    for (const Lane& lane : track.lanes) {
      lane.forEachChunk(lane.whole(), [&](const Chunk& chunk, std::size_t, IndexRange) {
        for (const auto& [descriptor, tally] : chunk.tallies()) count += wanted[descriptor] != 0 ? tally.count : 0;
        for (std::size_t i = 0; chunk.tallies().empty() && i < chunk.size(); ++i) count += wanted[chunk.descriptor(i)];
      });
    }
  }
  return count;
}

std::optional<EventRef> nextMatch(const Trace& trace, const std::vector<TrackId>& tracks, const DescriptorSet& wanted,
                                  std::pair<Time, EventRef> from, bool forward) {
  using Place = std::pair<Time, EventRef>;
  const auto precedes = [forward](const Place& a, const Place& b) { return forward ? a < b : b < a; };
  std::optional<Place> best;
  for (const TrackId track : tracks) {
    for (std::uint32_t number = 0; number < trace.tracks[track].lanes.size(); ++number) {
      const Lane& lane = trace.tracks[track].lanes[number];
      const IndexRange ahead = forward ? IndexRange{lane.countBefore(from.first), lane.size()}
                                       : IndexRange{0, lane.countBefore(from.first + 1)};
      lane.forEachChunk(ahead, [&](const Chunk& chunk, std::size_t base, IndexRange part) {
        const auto placeOf = [&](std::size_t i) {
          return Place{chunk.start(i), {track, number, static_cast<std::uint32_t>(base + i)}};
        };
        if ((best && precedes(*best, placeOf(forward ? part.first : part.last - 1))) || !mayHoldAny(chunk, wanted))
          return;
        for (std::size_t step = 0; step < part.size(); ++step) {
          const std::size_t i = forward ? part.first + step : part.last - 1 - step;
          if (wanted[chunk.descriptor(i)] == 0 || !precedes(from, placeOf(i))) continue;
          if (!best || precedes(placeOf(i), *best)) best = placeOf(i);
          return;
        }
      });
    }
  }
  return best ? std::optional(best->second) : std::nullopt;
}

}  // namespace kernlane
