#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "collector/recorder/job/descendants.h"
#include "collector/recorder/job/inherited_streams.h"
#include "collector/recorder/job/record_options.h"
#include "collector/recorder/job/signals.h"

namespace kernlane::recorder {

/// The launched program and all that it starts. Daemons are followed too.
class Program {
 public:
  /// Forks, and holds the child back, so that its pid can name the output before anything runs.
  Program(const RecordOptions& options, const std::map<std::string, std::string>& variables, const Signals& signals);

  int pid() const { return pid_; }
  /// Lets it run. Throws a LaunchError if it cannot.
  void start();

  /// Call it often. Returns whether the program, or anything that it started, is running.
  bool attend(Time now, MissedProcesses& missed);
  void noteConnected(int pid, std::string_view name) { descendants_.add(pid, name); }
  /// As from `wait`, once the program itself has ended.
  std::optional<int> waitStatus() const { return waitStatus_; }

  /// To the program alone, unless it has had its own copy.
  void pass(const Signals::Signal& signal) const;
  /// It and its descendants, as far as they are running.
  std::vector<int> processes();

 private:
  std::string name_;
  Descendants descendants_;
  InheritedStreams streams_;
  bool releasesStreams_;
  Time nextSearch_ = 0;
  Time nextStreamCheck_ = 0;
  int pid_ = 0;
  FileDescriptor link_;
  std::optional<int> waitStatus_;
};

/// "exited with status 3", "killed by SIGSEGV".
std::string describeEnding(int waitStatus);

}  // namespace kernlane::recorder
