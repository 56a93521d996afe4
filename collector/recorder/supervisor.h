#pragma once

#include <list>

#include "collector/recorder/ending.h"
#include "collector/recorder/traced_process.h"
#include "collector/waits/wait_writer.h"

namespace kernlane::recorder {

/// Follows a started program to its end: takes in records, and closes frames.
class Supervisor {
 public:
  Supervisor(const RecordOptions& options, Listener& listener, Signals& signals, Program& program, Recording& recording,
             CpuSampler& sampler, Time launchedAt);

  void run();

  /// Why the program was told to end, if it was.
  const std::string& stopReason() const { return ending_.reason(); }

 private:
  void admitArrivals();
  void retireTheDead(Time now);
  bool requestFlush();
  void waitForNews();

  Listener& listener_;
  Signals& signals_;
  Program& program_;
  Recording& recording_;
  CpuSampler& sampler_;
  WaitWriter waits_;
  Ending ending_;
  Time launchedAt_;
  std::list<TracedProcess> processes_;
  Time nextFrame_ = 0;
  Time nextLifeCheck_ = 0;
};

}  // namespace kernlane::recorder
