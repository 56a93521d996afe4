#pragma once

#include <cstdint>

#include "model/records/ids.h"
#include "model/records/time.h"

namespace kernlane {

// The values of these enums are stored in traces: append, never renumber.

/// Why one thing could not go on before another.
enum class EdgeKind : std::uint8_t {
  Launch,           ///< GPU work follows the call that issued it.
  Stream,           ///< It follows the work before it in its stream or graph.
  Event,            ///< It follows an event in another stream.
  DefaultStream,    ///< It is ordered behind other work only by the legacy default stream.
  HostFunction,     ///< A host function stands before it in its stream.
  Multiprocessors,  ///< Other work filled the GPU.
  GpuWait,          ///< A thread waits for GPU work.
  QueueRoom,        ///< A launch waits for room in a full queue.
  ThreadStart,
  WakeUp,  ///< A thread waits for another: a join, a queue, a message.
  Lock,    ///< It waits only for what the other is doing just then.
  Last = Lock
};

constexpr bool isWakeUp(EdgeKind kind) { return kind == EdgeKind::WakeUp || kind == EdgeKind::Lock; }
constexpr bool comesFromAThread(EdgeKind kind) { return kind == EdgeKind::ThreadStart || isWakeUp(kind); }

/// How an edge is known.
enum class Basis : std::uint8_t {
  Recorded,
  Rule,      ///< It follows from CUDA's rules.
  Inferred,  ///< Something did wait, and the times show for what.
  Guessed,   ///< The times suggest a wait, but chance could look the same.
  Last = Guessed
};

constexpr bool isInferred(Basis basis) { return basis == Basis::Inferred || basis == Basis::Guessed; }

/// Of two accounts of the same thing, the one with more of this stands.
constexpr int sureness(Basis basis) {
  switch (basis) {
    case Basis::Recorded: return 3;
    case Basis::Rule: return 2;
    case Basis::Inferred: return 1;
    case Basis::Guessed: break;
  }
  return 0;
}

/// An instant on a thread or a stream. Any of a thread's tracks stands for the thread.
struct Point {
  TrackId track{};
  Time time = 0;
  bool operator==(const Point&) const = default;
};

/// What waited at `to` could not go on before `from`. Its ends may lie in different processes and ranks.
struct Edge {
  Point from;
  Point to;
  EdgeKind kind = EdgeKind::WakeUp;
  Basis basis = Basis::Recorded;
  bool operator==(const Edge&) const = default;
};

inline std::int64_t orderOf(const Edge& edge) { return edge.to.time; }

}  // namespace kernlane
