#include "collector/recorder/job/signals.h"

namespace kernlane::recorder {
namespace {

/// Slurm and systemd signal a job's processes one by one, and are through by then.
constexpr Duration kReachesEveryoneIn = 30 * kMillisecond;

sigset_t blockSignals(sigset_t& before) {
  sigset_t signals;
  sigfillset(&signals);
  // Job control must stop us along with the program, and a fault is our own.
  for (const int number : {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT, SIGSEGV, SIGBUS, SIGFPE, SIGILL})
    sigdelset(&signals, number);
  sigprocmask(SIG_BLOCK, &signals, &before);
  return signals;
}

/// Of our children, our own writes or our own CPU time.
bool isAboutUs(const signalfd_siginfo& info) {
  return info.ssi_signo == SIGCHLD || static_cast<int>(info.ssi_pid) == getpid() ||
         (info.ssi_signo == SIGXCPU && info.ssi_code == SI_KERNEL);
}

}  // namespace

Signals::Signals()
    : handled_(blockSignals(originalMask_)),
      originalOnChild_(std::signal(SIGCHLD, SIG_DFL)),  // if it were ignored, the program's status would be lost
      queue_(signalfd(-1, &handled_, SFD_CLOEXEC | SFD_NONBLOCK)) {}

Signals::~Signals() {
  next(0);
  restore();
}

void Signals::restore() const {
  std::signal(SIGCHLD, originalOnChild_);
  sigprocmask(SIG_SETMASK, &originalMask_, nullptr);
}

std::optional<Signals::Signal> Signals::next(Time now, bool isLastLook) {
  for (signalfd_siginfo info{}; read(queue_.get(), &info, sizeof info) == sizeof info;) {
    if (isAboutUs(info)) continue;
    sigaddset(&had_, static_cast<int>(info.ssi_signo));
    waiting_.emplace_back(now + kReachesEveryoneIn, info);
  }
  if (waiting_.empty() || (now < waiting_.front().first && !isLastLook)) return std::nullopt;
  const signalfd_siginfo info = waiting_.front().second;
  waiting_.pop_front();
  const int number = static_cast<int>(info.ssi_signo);
  Signal signal{number, probe_.alsoGot(number, static_cast<int>(info.ssi_pid))};
  if (info.ssi_code == SI_QUEUE) signal.value = sigval{.sival_ptr = reinterpret_cast<void*>(info.ssi_ptr)};
  return signal;
}

}  // namespace kernlane::recorder
