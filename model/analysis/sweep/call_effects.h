#pragma once

#include "model/analysis/sweep/gpu_sweep.h"

namespace kernlane {

/// What a call that is under way may be waiting for.
struct Awaited {
  /// How to find the rest from the times, if `needs` leave the call's length unexplained.
  enum class Search : std::uint8_t {
    None,
    UnlaunchedWork,  ///< The records are there, but cannot name work whose own launch is missing.
    AnyWork,
    LastWork,
    Room,
  };
  Needs needs;
  Held ownCopy;
  Search search{};

  bool isAnything() const { return !needs.empty() || ownCopy || search != Search::None; }
};

/// One thread's dealings with streams and events: what each of its calls does to them, and waits for. Where a call's
/// stream or event was not recorded, it is taken to be the one that the thread used last.
class CallEffects {
 public:
  CallEffects(SweepState& state, GpuSweep& gpu, SyncRecords& records, ThreadId thread);

  /// Fills in the node's `slot`, `issues` and `partner`. Returns the call's mark, if anything follows it.
  Held apply(Node& node, const Event& call, Awaited& awaited);
  /// For queries that were repeated until one succeeded.
  void poll(Awaited& awaited) const;
  const Held& lastWork() const { return lastWork_; }

 private:
  void issue(Node& node, std::span<const EventRef> work, const Held& call, Awaited& awaited);
  void issueGraph(std::span<const EventRef> work, const Held& call);
  void enqueue(const Held& work);
  void synchronise(const Node& node, const Event& call, Held& mark, Awaited& awaited);
  void awaitIfSlow(const Node& node, const Held& earlier, Awaited& awaited) const;
  Needs lastStreamsWork(Basis basis) const;

  SweepState& state_;
  GpuSweep& gpu_;
  SyncRecords& records_;
  ThreadId thread_;
  ProcessId process_;
  Streams& streams_;
  Streams::Stream* lastStream_ = nullptr;
  Held lastWork_;
  Needs lastEvent_;    ///< What the last event that it recorded stands for.
  Needs streamWaits_;  ///< What it made some stream wait for, to be given to the next other stream that it uses.
  bool madeAStreamWait_ = false;
  bool isCapturing_ = false;  ///< Its launches go into a graph, and run nothing.
};

}  // namespace kernlane
