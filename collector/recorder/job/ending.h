#pragma once

#include "collector/recorder/job/program.h"

namespace kernlane::recorder {

/// Passes signals on, keeps the user's deadlines, and decides when to stop waiting for what the program left behind.
class Ending {
 public:
  /// `flush` asks CUPTI for the times that it has, and says whether any process had CUPTI to ask.
  Ending(const RecordOptions& options, Program& program, Time launchedAt, std::function<bool()> flush)
      : options_(options), program_(program), launchedAt_(launchedAt), flush_(std::move(flush)) {}

  void onSignal(const Signals::Signal& signal, Time now);
  void keepDeadlines(Time now);

  /// The recording is to end though processes are running.
  bool hasGivenUp() const { return givenUp_; }
  /// Why the program was told to end, if it was.
  const std::string& reason() const { return reason_; }

 private:
  void stop(std::string reason, const Signals::Signal& signal, Time now, std::optional<Duration> killAfter);
  void seeToOrphans(Time now);

  const RecordOptions& options_;
  Program& program_;
  Time launchedAt_;
  std::function<bool()> flush_;
  std::string reason_;
  Signals::Signal stopSignal_;
  Time terminateAt_ = kTimeLimit;
  Time killAt_ = kTimeLimit;
  Time orphanedAt_ = kNoTime;
  bool timedOut_ = false;
  bool orphansWereTold_ = false;
  bool orphansWereMentioned_ = false;
  bool givenUp_ = false;
};

}  // namespace kernlane::recorder
