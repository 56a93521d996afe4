#pragma once

#include <vector>

#include "collector/recorder/system/posix.h"

namespace kernlane::recorder {

/// A helper process that lets the recorder see whether a signal went to the whole job or only to itself. A signal says
/// who sent it but not to whom. If the helper got it too, then so did the program, which needs no second copy.
class SignalProbe {
 public:
  /// `signals` must be blocked. `wait` does not see this child.
  explicit SignalProbe(const sigset_t& signals);
  SignalProbe(const SignalProbe&) = delete;
  ~SignalProbe();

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
