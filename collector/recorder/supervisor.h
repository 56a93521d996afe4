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

  Supervisor(const Supervisor&) = delete;
  ~Supervisor();

  void run(const std::function<void(Time now)>& eachTurn = [](Time) {});

  /// Asks CUPTI for the times that it has, and says whether any process has had CUPTI to ask.
  bool requestFlush();
  bool usesCuda() const { return std::ranges::any_of(processes_, &TracedProcess::usesCuda); }
  /// Writes what is under way as unfinished. It changes nothing that the program shares with us.
  void closeWhatIsOpen(Time end);

  /// Why the program was told to end, if it was.
  const std::string& stopReason() const { return ending_.reason(); }

 private:
  void admitArrivals();
  void retireTheDead(Time now);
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
