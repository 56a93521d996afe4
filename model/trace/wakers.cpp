#include "model/trace/wakers.h"

#include <algorithm>

namespace kernlane {
namespace {

/// A thread wakes another as it finishes something, so what it did within this time before is the cause.
constexpr Duration kJustBefore = 5 * kMillisecond;

}  // namespace

Wakers::Wakers(const Trace& trace) : trace_(trace) {
  for (const TrackId id : trace.tracks.ids()) {
    if (!trace.tracks[id].edges.empty()) tracksWithEdges_.emplace(trace.key(id).thread, id);
  }
  for (const ThreadId id : trace.catalog.threads.ids()) threadsByTid_.emplace(trace.catalog.threads[id].tid, id);
}

bool Wakers::comesFromAnother(const Edge& edge) const {
  const ThreadId waker = trace_.key(edge.from.track).thread;
  return waker != ThreadId::None && waker != trace_.key(edge.to.track).thread && edge.from.time <= edge.to.time;
}

ThreadId Wakers::threadWith(std::uint64_t tid, ThreadId sibling, Time time) const {
  const Catalog& catalog = trace_.catalog;
  const ProcessId own = catalog.threads[sibling].process;
  ThreadId found = ThreadId::None;
  // The system uses a tid again once its thread has ended. So of those that had begun by then, the latest wins.
  const auto rankOf = [&](ThreadId id) {
    const Thread& thread = catalog.threads[id];
    return std::tuple(thread.process == own, thread.start <= time, thread.start);
  };
  for (auto [at, end] = threadsByTid_.equal_range(tid); at != end && tid != 0; ++at) {
    const bool isOnSameHost =
        catalog.processes[catalog.threads[at->second].process].host == catalog.processes[own].host;
    if (isOnSameHost && (found == ThreadId::None || rankOf(at->second) >= rankOf(found))) found = at->second;
  }
  return found;
}

ThreadId Wakers::parentOf(ThreadId child) const {
  const Thread& thread = trace_.catalog.threads[child];
  return threadWith(thread.parentTid, child, thread.start != kNoTime ? thread.start : kTimeLimit);
}

Wakers::Waker Wakers::of(EventRef wait) const {
  const ThreadId thread = trace_.key(wait.track).thread;
  const Event event = trace_.event(wait);
  if (const std::uint32_t tid = trace_.descriptor(event).otherTid; tid != 0)
    return {threadWith(tid, thread, event.end()), event.end()};
  Waker waker;
  trace_.tracks[wait.track].edges.forEachIn(event.end(), event.end(), [&](std::size_t, const Edge& edge) {
    if (waker.thread == ThreadId::None && comesFromAnother(edge))
      waker = {trace_.key(edge.from.track).thread, edge.from.time};
  });
  return waker;
}

std::optional<EventRef> Wakers::causeOf(EventRef wait) const {
  const auto [thread, time] = of(wait);
  if (thread == ThreadId::None) return std::nullopt;
  for (const TimeRange span :
       {TimeRange{time - kJustBefore, time}.clippedTo(trace_.event(wait).span()), TimeRange{-kTimeLimit, time}}) {
    std::optional<EventRef> best;
    std::pair<Duration, Time> most(0, kNoTime);
    for (const TrackId track : trace_.tracksByThread[thread]) {
      const TrackKind kind = trace_.key(track).kind;
      const Lane& lane = trace_.tracks[track].lanes.front();
      const IndexRange some = lane.within(span);
      if (some.empty() || kind == TrackKind::Stacks || kind == TrackKind::Scheduling || kind == TrackKind::Ranges)
        continue;
      const bool isNear = span.begin != -kTimeLimit;
      const std::size_t at = isNear ? lane.longestIn(some) : some.last - 1;
      if (const std::pair weight(isNear ? lane[at].span().clippedTo(span).length() : 0, lane[at].end());
          weight > most) {
        most = weight;
        best = {track, 0, static_cast<std::uint32_t>(at)};
      }
    }
    if (best) return best;
  }
  return std::nullopt;
}

}  // namespace kernlane
