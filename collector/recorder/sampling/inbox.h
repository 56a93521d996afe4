#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "collector/recorder/sampling/python_stacks.h"
#include "collector/recorder/unwinding/raw_stack.h"

namespace kernlane::recorder {

/// Where stacks and switches wait to be worked on. Any thread may add to it.
class Inbox {
 public:
  /// Notes what its process has mapped, and a sample's Python frames, which can be read only just then.
  void add(RawStack stack);
  void add(const Switch& change);

  struct Batch {
    std::vector<RawStack> stacks;
    std::vector<Switch> switches;
  };
  /// All that came before `until`, in order of time.
  Batch take(Time until);
  /// Stacks for which there was no room.
  std::int64_t dropped() const { return dropped_; }
  /// Samples of Python that came too late for their frames to be read.
  std::int64_t lateForPython() const { return lateForPython_; }
  std::int64_t waitingStacks();

  PythonStacks python;

 private:
  struct KnownMaps {
    Modules modules;
    Time staleAt = 0;
    Time mayReadAt = 0;
  };
  Modules modulesFor(const RawStack& stack);

  std::mutex mutex_;
  Batch waiting_;
  std::mutex mapsMutex_;  ///< It is apart, so that switches never wait for a process's maps to be read.
  std::map<int, KnownMaps> maps_;
  std::atomic<std::int64_t> lateForPython_ = 0;
  std::atomic<std::int64_t> dropped_ = 0;
};

}  // namespace kernlane::recorder
