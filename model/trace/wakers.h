#pragma once

#include <map>

#include "model/trace/trace.h"

namespace kernlane {

/// What a trace records of who ended each wait. It must not outlive the trace.
class Wakers {
 public:
  /// Of the waits that end within `ends`.
  explicit Wakers(const Trace& trace, TimeRange ends = TimeRange::all());
  /// Of this one, and any that end with it.
  Wakers(const Trace& trace, EventRef wait)
      : Wakers(trace, TimeRange{trace.event(wait).end(), trace.event(wait).end() + 1}) {}

  /// Those that end at a thread, in order of their ends.
  std::span<const Edge* const> edgesTo(ThreadId thread) const { return edges_[thread]; }
  /// The thread with this tid, in the same process or else on the same host. None if the trace has none.
  ThreadId threadWith(std::uint64_t tid, ThreadId sibling) const;

  struct Waker {
    ThreadId thread = ThreadId::None;
    Time time = 0;
  };
  /// The thread that ended a wait or was joined, that had the core, or that held the lock.
  Waker of(EventRef wait) const;
  /// The event that best shows what that thread was doing then, if there is one.
  std::optional<EventRef> causeOf(EventRef wait) const;

 private:
  const Trace& trace_;
  IdVector<ThreadId, std::vector<const Edge*>> edges_;
  std::multimap<std::uint64_t, ThreadId> threadsByTid_;
};

/// Whether events on such a track are time that a thread could not go on.
constexpr bool holdsWaits(TrackKind kind) {
  return kind == TrackKind::SystemCalls || kind == TrackKind::Joins || kind == TrackKind::Spinning ||
         kind == TrackKind::Scheduling;
}

}  // namespace kernlane
