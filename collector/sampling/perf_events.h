#pragma once

#include <functional>
#include <span>
#include <vector>

#include "collector/recorder/posix.h"
#include "collector/wire/protocol.h"
#include "model/records/time.h"

namespace kernlane::recorder {

/// Has the kernel sample a process, its threads and its children, with no signal and no code in the program.
class PerfEvents {
 public:
  /// Whether this user may.
  static bool areAllowed();

  /// Sampling begins when `pid` calls exec. Throws an Error if the kernel refuses.
  PerfEvents(int pid, Duration period);
  PerfEvents(const PerfEvents&) = delete;
  ~PerfEvents();

  /// Calls `visit(pid, sample)` for what has come in, CPU by CPU.
  void drain(const std::function<void(int, const wire::StackSample&)>& visit);
  std::int64_t lost() const { return lost_; }

 private:
  struct Ring {
    FileDescriptor event;
    std::span<std::byte> memory;
  };

  Duration period_;
  std::vector<Ring> rings_;
  std::int64_t lost_ = 0;
};

}  // namespace kernlane::recorder
