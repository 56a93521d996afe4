#pragma once

#include <deque>
#include <span>
#include <thread>
#include <vector>

#include "collector/recorder/sampling/inbox.h"
#include "collector/recorder/system/posix.h"

namespace kernlane::recorder {

/// Has the kernel sample a process, its threads and its children, and say when they get and lose a core. It needs no
/// privilege, no signal and no code in the program.
class PerfEvents {
 public:
  /// Whether this user may.
  static bool areAllowed();

  struct Wanted {
    Duration period = 0;  ///< 0 for no samples.
    bool switches = false;
  };
  /// They begin when `pid` calls exec. Throws an Error if the kernel refuses.
  PerfEvents(int pid, Wanted wanted);

  /// On a thread of its own, since the kernel's rings hold only a few samples.
  void deliverTo(Inbox& inbox);
  /// Delivers the rest.
  void stop() { reader_ = {}; }
  /// Records that the kernel had no room for.
  std::int64_t lost() const { return lost_; }

 private:
  struct Ring {
    FileDescriptor event;
    std::shared_ptr<std::byte> memory;
    std::uint32_t cpu = 0;
  };

  bool open(int pid);
  void drain(const Ring& ring, Inbox& inbox, std::deque<RawStack>& samples);

  Wanted wanted_;
  /// What the job's clock adds to the kernel's times.
  Duration clockOffset_ = wire::clockOffset + wire::timeNamespaceShift();
  std::size_t ringBytes_ = 0;
  std::vector<Ring> rings_;
  std::atomic<std::int64_t> lost_ = 0;
  std::jthread reader_;
};

}  // namespace kernlane::recorder
