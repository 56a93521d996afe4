// Waits for time to pass, for a child process, for a signal, and for System V's semaphores and messages.

#include <sys/wait.h>

#include "collector/in_process/libc/waiting.h"

namespace kernlane::preload {
namespace {

long onSleep(const Call& call) {
  Waiting waiting(call, {});
  const long result = call.run();
  if (waiting.end()) waiting.report({});
  return result;
}

/// `EndedChild(call, result)` gives its pid, 0 if the call does not say, or less if none ended.
template <int (*EndedChild)(const Call&, int)>
long onChild(const Call& call) {
  Waiting waiting(call, {ObjectKind::Child});
  const long result = call.run();
  if (!waiting.end()) return result;
  const int child = EndedChild(call, static_cast<int>(result));
  waiting.report({ObjectKind::Child, static_cast<std::uint64_t>(std::max(child, 0))}, child < 0);
  return result;
}

int returned(const Call& /*call*/, int result) { return result > 0 ? result : -1; }
int untold(const Call& /*call*/, int /*result*/) { return 0; }
int filledIn(const Call& call, int result) {
  const auto* child = call.at<const siginfo_t*>(2);
  return result != 0 ? -1 : child != nullptr ? returned(call, child->si_pid) : 0;
}

}  // namespace

/// `SignalTaken(call, result)` gives its number, or 0 if none came.
template <int (*SignalTaken)(const Call&, int)>
long onSignalWait(const Call& call) {
  Waiting waiting(call, {ObjectKind::Signal});
  const long result = call.run();
  if (!waiting.end()) return result;
  const int number = SignalTaken(call, static_cast<int>(result));
  waiting.report({ObjectKind::Signal, static_cast<std::uint64_t>(number)}, number == 0);
  return result;
}

int signalReturned(const Call& /*call*/, int result) { return std::max(result, 0); }
int signalFilledIn(const Call& call, int result) { return result == 0 ? *call.at<const int*>(1) : 0; }

long onKill(const Call& call) {
  announceWake(ObjectKind::Signal, call.at<unsigned>(1));
  return call.run();
}

/// One call may both wait and let others go on.
long onSystemV(const Call& call) {
  const Object object{ObjectKind::SystemV, call.at<unsigned>(0)};
  announceWake(object.kind, object.id);
  Waiting waiting(call, object);
  const long result = call.run();
  if (waiting.end()) waiting.report(object, static_cast<int>(result) < 0);
  return result;
}

INTERPOSE(sigwait, onSignalWait<signalFilledIn>)
INTERPOSE(sigwaitinfo, onSignalWait<signalReturned>)
INTERPOSE(sigtimedwait, onSignalWait<signalReturned>)
INTERPOSE(sigsuspend, onSleep)
INTERPOSE_IF(static_cast<int>(b) != 0 && isRecordingWaits(), kill, onKill)

INTERPOSE(semop, onSystemV)
INTERPOSE(semtimedop, onSystemV)
INTERPOSE(msgsnd, onSystemV)
INTERPOSE(msgrcv, onSystemV)

INTERPOSE(getaddrinfo, onSleep)
INTERPOSE(msync, onSleep)
INTERPOSE(sync, onSleep)
INTERPOSE_SINCE("2.28", isRecordingWaits(), thrd_sleep, onSleep)
INTERPOSE(sleep, onSleep)
INTERPOSE(usleep, onSleep)
INTERPOSE(nanosleep, onSleep)
INTERPOSE(clock_nanosleep, onSleep)
INTERPOSE(pause, onSleep)

INTERPOSE(wait, onChild<returned>)
INTERPOSE(waitpid, onChild<returned>)
INTERPOSE(wait3, onChild<returned>)
INTERPOSE(wait4, onChild<returned>)
INTERPOSE(waitid, onChild<filledIn>)
INTERPOSE(system, onChild<untold>)
INTERPOSE(pclose, onChild<untold>)

}  // namespace kernlane::preload
