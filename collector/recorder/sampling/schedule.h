#pragma once

#include <deque>
#include <unordered_map>

#include "collector/recorder/trace/recording.h"
#include "collector/recorder/unwinding/raw_stack.h"
#include "collector/shared/wire/protocol.h"

namespace kernlane::recorder {

/// Follows context switches. It writes when each thread was off its core, and remembers when it was on one.
class Schedule {
 public:
  /// The program's first thread is running already when switches begin.
  Schedule(Recording& recording, int pid) : recording_(recording) {
    if (recording.seesSwitches) threads_[pid].last = {wire::now(), pid, static_cast<std::uint32_t>(pid)};
  }

  /// In order of time, within a batch and from one to the next.
  void add(std::span<const Switch> switches);

  /// When a thread was on a core within `span`, of what has not been taken yet. Nothing if it has never been switched.
  std::optional<std::vector<TimeRange>> takeRunning(std::uint32_t tid, TimeRange span);
  /// False only if the thread is known to have stayed awake throughout.
  bool mayHaveSlept(std::uint32_t tid, TimeRange span) const;
  /// Lets go of the threads that were last switched before `time`, and are no more.
  void forgetEndedBefore(Time time);

 private:
  struct State {
    Switch last;
    std::uint32_t displacedBy = 0;
    Time followedSince = 0;     ///< No switch is known to be missing from then on.
    Time takenUntil = kNoTime;  ///< Of the stretch that it is still running.
    std::deque<TimeRange> running;
    std::deque<Time> fellAsleep;
  };

  void add(const Switch& change);
  void writeAbsence(const State& state, Time until);

  Recording& recording_;
  std::unordered_map<std::uint32_t, State> threads_;
  std::unordered_map<std::uint32_t, Switch> lastOnCpu_;
  std::int64_t throttlings_ = procfs::timesThrottled();
  Time throttledAt_ = kNoTime;  ///< When their number was last seen to have risen.
};

}  // namespace kernlane::recorder
