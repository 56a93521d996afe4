#pragma once

#include <csignal>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "collector/recorder/posix.h"
#include "collector/recorder/record.h"

namespace kernlane::recorder {

/// The launched program and all that it starts. We adopt its orphans, so daemons are followed too.
/// Signals sent to us are queued, not acted on, for as long as this exists.
class Program {
 public:
  /// Forks, and holds the child back, so that its pid can name the output before anything runs.
  Program(const RecordOptions& options, const std::map<std::string, std::string>& variables);
  Program(const Program&) = delete;
  ~Program();

  int pid() const { return pid_; }
  /// As it was before this took the signals over.
  const sigset_t& signalMask() const { return originalMask_; }
  /// Whether a signal has asked the recording to end.
  bool wasInterrupted() const { return interrupted_; }
  /// Lets it run. Throws a LaunchError if it cannot.
  void start();

  struct Signal {
    int number = 0;
    bool fromTerminal = false;  ///< If so, the program has been sent it too.
  };
  /// Readable when a signal has arrived or a child has ended.
  int signalDescriptor() const { return signals_.get(); }
  std::optional<Signal> nextSignal();

  /// Collects the children that have ended, and says whether any are left.
  bool reap();
  /// As from `wait`, once the program itself has ended.
  std::optional<int> waitStatus() const { return waitStatus_; }

  void signalAll(int number) const;

 private:
  std::string name_;
  int pid_ = 0;
  bool interrupted_ = false;
  sigset_t originalMask_{};
  FileDescriptor signals_;
  FileDescriptor link_;
  std::optional<int> waitStatus_;
};

/// "exited with status 3", "killed by SIGSEGV".
std::string describeEnding(int waitStatus);

}  // namespace kernlane::recorder
