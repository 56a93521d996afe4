#pragma once

#include <sys/signalfd.h>

#include <deque>
#include <optional>

#include "collector/recorder/job/signal_probe.h"
#include "model/records/time.h"

namespace kernlane::recorder {

/// The recorder stands where the program would have, so it gets the program's signals. For as long as this exists they
/// are queued, not acted on.
class Signals {
 public:
  Signals();
  Signals(const Signals&) = delete;
  ~Signals();

  /// For a forked child: leaves signals as the user's shell had them.
  void restore() const;

  struct Signal {
    int number = 0;
    bool wentToGroup = false;
    std::optional<sigval> value;  ///< From sigqueue.
  };
  /// Readable when a signal has arrived or a child has ended.
  int descriptor() const { return queue_.get(); }
  /// Holds each back for a moment, unless this is the last look.
  std::optional<Signal> next(Time now, bool isLastLook = false);

  bool hasHad(int number) const { return sigismember(&had_, number) != 0; }

 private:
  sigset_t originalMask_{};
  sigset_t handled_;
  sighandler_t originalOnChild_;
  sigset_t had_{};
  FileDescriptor queue_;
  SignalProbe probe_{handled_};
  std::deque<std::pair<Time, signalfd_siginfo>> waiting_;
};

}  // namespace kernlane::recorder
