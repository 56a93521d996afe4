#pragma once

#include "model/analysis/call_roles.h"
#include "model/analysis/thread_lives.h"

namespace kernlane {

/// Something that a thread does: a call, a wait for another thread, or one of the instants that tie threads together.
/// What lies between two steps is the thread's own time.
struct Step {
  Time start = 0;
  Time end = 0;
  std::uint32_t call = kNone;      ///< In the workload.
  std::uint32_t previous = kNone;  ///< The thread's step before this one.
  ThreadId thread{};
  Role role{};
  Duration duration() const { return end - start; }
};

/// Every thread's steps as one list, in the order in which they began. That order is on the CPU's clock alone.
class Steps {
 public:
  explicit Steps(const Analysis& analysis);

  std::vector<Step> all;
  std::map<ThreadId, ThreadLife> lives;
  /// The positions of each thread's steps, from its Begin to its End.
  IdVector<ThreadId, std::vector<std::uint32_t>> byThread;
  /// For a Begin or a Join, the Signals that it waits for. Each comes before the thread's next step.
  std::map<std::uint32_t, std::vector<std::uint32_t>> cues;
  /// For each process, when its first GPU work was issued, and when it had finished starting CUDA.
  IdVector<ProcessId, Time> firstIssue;
  IdVector<ProcessId, Time> startedUp;

  /// The thread's own time before a step.
  TimeRange gapBefore(const Step& step) const {
    return {step.previous == kNone ? step.start : all[step.previous].end, step.start};
  }

 private:
  void merge(const Analysis& analysis);
  void markStartUp(const Analysis& analysis);
  void tieThreads();
};

}  // namespace kernlane
