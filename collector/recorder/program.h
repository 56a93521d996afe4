#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "collector/recorder/record.h"
#include "collector/recorder/signals.h"

namespace kernlane::recorder {

/// The launched program and all that it starts. We adopt its orphans, so daemons are followed too.
class Program {
 public:
  /// Forks, and holds the child back, so that its pid can name the output before anything runs.
  Program(const RecordOptions& options, const std::map<std::string, std::string>& variables, const Signals& signals);

  int pid() const { return pid_; }
  /// Lets it run. Throws a LaunchError if it cannot.
  void start();

  /// Collects the children that have ended, and says whether any are left.
  bool reap();
  /// As from `wait`, once the program itself has ended.
  std::optional<int> waitStatus() const { return waitStatus_; }

  /// To the program alone, unless it has had its own copy.
  void pass(const Signals::Signal& signal) const;
  /// It and its descendants, as far as they are running.
  std::vector<int> processes() const;

 private:
  std::string name_;
  int witness_;
  int pid_ = 0;
  FileDescriptor link_;
  std::optional<int> waitStatus_;
};

/// "exited with status 3", "killed by SIGSEGV".
std::string describeEnding(int waitStatus);

}  // namespace kernlane::recorder
