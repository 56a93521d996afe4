#pragma once

#include <vector>

#include "collector/recorder/posix.h"

namespace kernlane::recorder {

/// An idle process beside the program. A signal says who sent it but not to whom, so only by its reaching this one too
/// can we tell that it went to the whole process group or job, and that the program needs no second copy.
class SignalWitness {
 public:
  /// `signals` must be blocked. `wait` does not see this child.
  explicit SignalWitness(const sigset_t& signals);
  SignalWitness(const SignalWitness&) = delete;
  ~SignalWitness();

  int pid() const { return pid_; }
  /// Whether it has lately been sent this signal by this process. Each delivery counts once.
  bool alsoGot(int number, int sender);

 private:
  struct Delivery {
    int number = 0;
    int sender = 0;
    std::int64_t time = 0;
  };
  [[noreturn]] static void watch(const sigset_t& signals, int link);

  int pid_ = -1;
  FileDescriptor link_;
  std::vector<Delivery> deliveries_;
};

}  // namespace kernlane::recorder
