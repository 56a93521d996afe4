// Waits for time to pass, and for a child process.

#include <sys/wait.h>

#include "collector/preload/waiting.h"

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
