#include "collector/in_process/libc/quiet.h"

#include <cstdlib>

#include "collector/in_process/base/channel.h"
#include "collector/in_process/libc/interpose.h"
#include "collector/in_process/libc/timer_sampling.h"

namespace kernlane::preload {
namespace {

long goQuietAndRun(const Call& call) {
  goQuiet(wire::Miss::SeccompFilter);
  return call.run();
}

}  // namespace

void goQuiet(wire::Miss reason) {
  if (!isQuiet.exchange(true)) wire::send(wire::Missed{reason, 1}, program_invocation_short_name);
  recordsWaits = false;
  stopSamplingAllThreads();
  if (reason != wire::Miss::SeccompFilter) return;
  // NVTX and OpenMP would open our library at their first use. Unlike unsetenv, emptying a value is safe among threads.
  for (const char* variable : {"NVTX_INJECTION64_PATH", "OMP_TOOL_LIBRARIES"}) {
    char* value = std::getenv(variable);
    char* ours = value != nullptr ? __builtin_strrchr(value, ':') : nullptr;
    if (value != nullptr) *(ours != nullptr ? ours : value) = '\0';
  }
  if (const wire::InjectHooks* hooks = injectHooks) hooks->barSystemCalls();
  wire::systemCallsAreBarred = true;
}

INTERPOSE_IF(installsSeccompFilter(SYS_prctl, a, b, c), prctl, goQuietAndRun)

}  // namespace kernlane::preload
