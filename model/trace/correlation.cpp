#include "model/trace/correlation.h"

#include <algorithm>

namespace kernlane {
namespace {

std::vector<EventRef> sharingCorrelation(const Trace& trace, EventRef with, TrackKind kind) {
  const std::uint32_t wanted = trace.event(with).correlation;
  std::vector<EventRef> found;
  if (wanted == 0) return found;
  for (const TrackId track : trace.tracksOf(kind)) {
    if (trace.key(track).process != trace.key(with.track).process) continue;
    std::uint32_t number = 0;
    for (const Lane& lane : trace.tracks[track].lanes) {
      lane.forEachChunk(lane.whole(), [&](const Chunk& chunk, std::size_t base, IndexRange) {
        if (!chunk.mayHaveCorrelationIn(wanted, wanted)) return;
        const auto ids = chunk.correlations();
        for (auto at = ids.begin(); (at = std::find(at, ids.end(), wanted)) != ids.end(); ++at) {
          found.push_back({track, number, static_cast<std::uint32_t>(base + (at - ids.begin()))});
        }
      });
      ++number;
    }
  }
  return found;
}

EventRef nearest(const Trace& trace, const std::vector<EventRef>& calls, Time time) {
  return std::ranges::min(calls, {}, [&](EventRef call) {
    return std::pair(call.lane, std::abs(trace.event(call).start - time));  // an outer call before those within it
  });
}

}  // namespace

std::optional<EventRef> issuerOf(const Trace& trace, EventRef operation) {
  const std::vector<EventRef> calls = sharingCorrelation(trace, operation, TrackKind::Calls);
  if (calls.empty()) return std::nullopt;
  return nearest(trace, calls, trace.event(operation).start);
}

std::vector<EventRef> issuedBy(const Trace& trace, EventRef call) {
  std::vector<EventRef> work = sharingCorrelation(trace, call, TrackKind::Stream);
  if (work.empty()) return work;
  std::vector<EventRef> rivals = sharingCorrelation(trace, call, TrackKind::Calls);
  std::erase_if(rivals, [&](EventRef other) { return other.lane != call.lane; });
  std::erase_if(work, [&](EventRef item) { return nearest(trace, rivals, trace.event(item).start) != call; });
  std::ranges::sort(work, {}, [&](EventRef item) { return trace.event(item).start; });
  return work;
}

std::vector<EventRef> linkedTo(const Trace& trace, EventRef event) {
  const TrackKind kind = trace.key(event.track).kind;
  if (kind == TrackKind::Calls) return issuedBy(trace, event);
  if (kind != TrackKind::Stream) return {};
  const std::optional<EventRef> call = issuerOf(trace, event);
  return call ? std::vector{*call} : std::vector<EventRef>();
}

}  // namespace kernlane
