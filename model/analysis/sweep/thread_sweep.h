#pragma once

#include <set>

#include "model/analysis/inference/polling.h"
#include "model/analysis/inference/start_up.h"
#include "model/analysis/sweep/call_effects.h"
#include "model/analysis/sweep/signals.h"

namespace kernlane {

/// One thread's part in the sweep. It puts the thread's calls and waits on the tape, one turn at a time.
class ThreadSweep {
 public:
  struct Shared {
    SweepState& state;
    GpuSweep& gpu;
    const StartUp& startUp;
    SyncRecords records;
    Signals signals;
    IdVector<ProcessId, Time> lastWorkEnds;
    std::set<ProcessId> finished;  ///< Some thread of these has waited for the last work.
    /// Where each process last launched a host function.
    std::map<ProcessId, Held> hostFunctionLaunches;
  };
  ThreadSweep(Shared& shared, ThreadId thread);

  bool done() const { return stage_ == Stage::Ended; }
  /// When its next turn is due.
  Time due() const { return due_; }
  void takeTurn();
  /// A mark for where it has got to, at `time` if it is in a pause.
  Held locate(Time time);

 private:
  enum class Stage : std::uint8_t { Unborn, Pausing, Waiting, Ended };

  Node nodeOf(NodeKind kind, TimeRange span) const;
  void begin();
  void goOn();
  void end();
  Held signalAt(Time time);
  void skipMeetings();
  void giveSignalsUpTo(Time time, Time latest);
  void enterCall();
  void awaitWatchedMemory(Time until);
  void enter(Node node);
  void leave();
  bool takeCues();
  void holdMeeting(Cue cue);
  void findAwaitedWork();
  void findLaunchOfHostFunction(Time after);
  void consider(const Need& need, EdgeKind kind);
  std::uint64_t put(Node& node);
  void plan();

  Shared& shared_;
  SweepState& state_;
  ThreadId thread_;
  ProcessId process_;
  const ThreadLife& life_;
  LaneReader calls_;
  CallEffects effects_;
  MemoryWatch watch_;

  Stage stage_ = Stage::Unborn;
  Time due_;
  Time reached_;
  Time covers_ = kNoTime;
  Time ownWorkEndAtLastWait_ = kNoTime;
  bool hasFinished_ = false;  ///< It has waited for its process's last work.
  std::size_t nextCall_ = 0;
  std::size_t nextWait_ = 0;
  std::size_t plainQueriesUntil_ = 0;
  std::span<const Signals::Signal> signals_;  ///< Those still to give. The first is never a meeting.

  // Of the wait that is under way.
  Node waiting_;
  Held entry_;
  Awaited awaited_;
  std::vector<Link> links_;  ///< Until the wait is left, `slack` holds the time at which each edge was ready.
  int retries_ = 0;
};

}  // namespace kernlane
