#pragma once

#include <list>

#include "collector/recorder/job/ending.h"
#include "collector/recorder/session/traced_process.h"
#include "collector/recorder/waits/wait_writer.h"

namespace kernlane::recorder {

/// Follows a started program to its end: takes in records, and closes frames.
class Supervisor {
 public:
  Supervisor(const RecordOptions& options, Listener& listener, Signals& signals, Program& program, Recording& recording,
             CpuSampler& sampler, Time launchedAt);

  Supervisor(const Supervisor&) = delete;
  ~Supervisor();

  void run(const std::function<void(Time now)>& eachTurn = [](Time) {});

  /// Asks CUPTI for the times that it has, and says whether any process has had CUPTI to ask.
  bool requestFlush();
  bool usesCuda() const { return std::ranges::any_of(processes_, &TracedProcess::usesCuda); }
  /// Writes what is under way, as a trial. It changes nothing that the program shares with us.
  void addUnfinished(Unfinished which);

  /// Why the program was told to end, if it was.
  const std::string& stopReason() const { return ending_.reason(); }

 private:
  void admitArrivals();
  void retireTheDead(Time now);
  void closeFrame(Time now);
  void watchWallClock();
  void finish();
  void waitForNews();

  const RecordOptions& options_;
  Listener& listener_;
  Signals& signals_;
  Program& program_;
  Recording& recording_;
  CpuSampler& sampler_;
  WaitWriter waits_;
  Ending ending_;
  Time launchedAt_;
  std::list<TracedProcess> processes_;
  Time lastFrame_ = 0;
  Time lastRelease_ = 0;
  Time nextLifeCheck_ = 0;
};

}  // namespace kernlane::recorder
