#pragma once

#include <map>

#include "model/trace/trace.h"

namespace kernlane {

/// What a trace records of who ended each wait. It must not outlive the trace.
class Wakers {
 public:
  explicit Wakers(const Trace& trace);

  /// Calls `visit(edge)` for the edges from other threads to this one.
  template <class Visit>
  void forEachTo(ThreadId thread, Visit visit) const {
    for (auto [at, end] = tracksWithEdges_.equal_range(thread); at != end; ++at) {
      trace_.tracks[at->second].edges.forEach([&](const Edge& edge) {
        if (comesFromAnother(edge)) visit(edge);
      });
    }
  }
  /// The thread that had this tid at that time, in the same process or else on the same host. None if the trace has
  /// none.
  ThreadId threadWith(std::uint64_t tid, ThreadId sibling, Time time) const;
  /// The thread that created this one, or started its process. None if the trace has none.
  ThreadId parentOf(ThreadId child) const;

  struct Waker {
    ThreadId thread = ThreadId::None;
    Time time = 0;
  };
  /// The thread that ended a wait or was joined, that had the core, or that held the lock.
  Waker of(EventRef wait) const;
  /// The event that best shows what that thread was doing then, if there is one.
  std::optional<EventRef> causeOf(EventRef wait) const;

 private:
  bool comesFromAnother(const Edge& edge) const;

  const Trace& trace_;
  std::multimap<ThreadId, TrackId> tracksWithEdges_;
  std::multimap<std::uint64_t, ThreadId> threadsByTid_;
};

/// Whether events on such a track are time that a thread could not go on.
constexpr bool holdsWaits(TrackKind kind) {
  return kind == TrackKind::SystemCalls || kind == TrackKind::Joins || kind == TrackKind::Spinning ||
         kind == TrackKind::Scheduling;
}

}  // namespace kernlane
