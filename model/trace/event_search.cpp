#include "model/trace/event_search.h"

#include "model/trace/progress.h"

namespace kernlane {

bool mayHoldAny(const Chunk& chunk, const DescriptorSet& wanted) {
  return chunk.tallies().empty() ||
         std::ranges::any_of(chunk.tallies(), [&](const auto& entry) { return wanted[entry.descriptor] != 0; });
}

EventSet::EventSet(const Trace& trace, const std::function<bool(std::string_view)>& matches) {
  IdVector<NameId, char> byName;
  for (const Name& name : trace.names) byName.push_back(matches(name.full) ? 1 : 0);
  for (const DescriptorId id : trace.nameIds.ids()) {
    const Descriptor& descriptor = trace.catalog.descriptors[id];
    const bool hasDetail = (descriptor.kind == EventKind::Operator || descriptor.kind == EventKind::SystemCall) &&
                           descriptor.detail != StringId::Empty;
    const bool isWhole =
        !descriptor.has(kOwnName) &&
        (byName[trace.nameIds[id]] != 0 || (hasDetail && matches(trace.catalog.strings[descriptor.detail])));
    whole_.push_back(isWhole ? 1 : 0);
    some_.push_back(descriptor.has(kOwnName) ? kByOwnName : whole_.back());
  }
  for (std::uint32_t place = 0; place < trace.ownNames.size(); ++place)
    ownNames_.push_back(matches(trace.ownNames[place]));
  for (const Track& track : trace.tracks) {
    track.arguments.forEach([&](const Argument& argument) {
      if (!matches(trace.textOf(argument))) return;
      byArgument_.emplace_back(argument.start, argument.descriptor);
      if (some_[argument.descriptor] == 0) some_[argument.descriptor] = 1;
    });
  }
  std::ranges::sort(byArgument_);
}

bool EventSet::has(const Event& event) const {
  const char how = some_[event.descriptor];
  return how != 0 && (hasAll(event.descriptor) || (how == kByOwnName && ownNames_[event.correlation]) ||
                      std::ranges::binary_search(byArgument_, std::pair(event.start, event.descriptor)));
}

std::int64_t countMatches(const Trace& trace, const EventSet& wanted, const std::stop_token& stop) {
  const auto isSettled = [&](const auto& entry) {
    return wanted.hasAll(entry.descriptor) || wanted.some()[entry.descriptor] == 0;
  };
  std::int64_t count = 0;
  for (const Track& track : trace.tracks) {
    for (const Lane& lane : track.lanes) {
      lane.forEachChunk(lane.whole(), [&](const Chunk& chunk, std::size_t, IndexRange) {
        stopIfAsked(stop);
        if (!chunk.tallies().empty() && std::ranges::all_of(chunk.tallies(), isSettled)) {
          for (const auto& [descriptor, tally] : chunk.tallies()) count += wanted.hasAll(descriptor) ? tally.count : 0;
        } else {
          for (std::size_t i = 0; i < chunk.size(); ++i) count += wanted.has(chunk[i]) ? 1 : 0;
        }
      });
    }
  }
  return count;
}

std::optional<EventRef> nextMatch(const Trace& trace, const std::vector<TrackId>& tracks, const EventSet& wanted,
                                  std::pair<Time, EventRef> from, bool forward) {
  using Place = std::pair<Time, EventRef>;
  const auto precedes = [forward](const Place& a, const Place& b) { return forward ? a < b : b < a; };
  std::optional<Place> best;
  for (const TrackId track : tracks) {
    for (std::uint32_t number = 0; number < trace.tracks[track].lanes.size(); ++number) {
      const Lane& lane = trace.tracks[track].lanes[number];
      const IndexRange ahead = forward ? IndexRange{lane.countBefore(from.first), lane.size()}
                                       : IndexRange{0, lane.countBefore(from.first + 1)};
      // A chunk at a time, away from `from`, until one holds a match or lies beyond the best so far.
      bool isSettled = false;
      const auto search = [&](const Chunk& chunk, std::size_t base, IndexRange part) {
        const TimeRange span = chunk.whole().span;
        isSettled = best && (forward ? span.begin > best->first : span.end < best->first);
        if (isSettled || !mayHoldAny(chunk, wanted.some())) return;
        for (std::size_t step = 0; step < part.size() && !isSettled; ++step) {
          const std::size_t i = forward ? part.first + step : part.last - 1 - step;
          const Place place{chunk.start(i), {track, number, static_cast<std::uint32_t>(base + i)}};
          isSettled = wanted.has(chunk[i]) && precedes(from, place);
          if (isSettled && (!best || precedes(place, *best))) best = place;
        }
      };
      for (IndexRange left = ahead; !left.empty() && !isSettled;) {
        const std::size_t base = (forward ? left.first : left.last - 1) / Chunk::kCapacity * Chunk::kCapacity;
        const IndexRange next{std::max(left.first, base), std::min(left.last, base + Chunk::kCapacity)};
        lane.forEachChunk(next, search);
        left = forward ? IndexRange{next.last, left.last} : IndexRange{left.first, next.first};
      }
    }
  }
  return best ? std::optional(best->second) : std::nullopt;
}

}  // namespace kernlane
