#pragma once

#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <atomic>

#include "collector/in_process/base/inject_hooks.h"

/// In some processes anything that we did could do harm. There this library only hands calls on.
namespace kernlane::preload {

inline constinit std::atomic<bool> isQuiet = false;

/// Null until the injected library has been loaded.
inline constinit std::atomic<const wire::InjectHooks*> injectHooks = nullptr;

/// Tells the recorder why, and lasts for the life of the process.
void goQuiet(wire::Miss reason);

/// Libraries test for seccomp with arguments that the kernel must refuse, and those calls do not count.
inline bool installsSeccompFilter(long number, long a, long b, long c) {
  const auto first = static_cast<int>(a);
  if (number == SYS_prctl) return first == PR_SET_SECCOMP && (b == SECCOMP_MODE_STRICT || c != 0);
  if (number != SYS_seccomp) return false;
  return first == SECCOMP_SET_MODE_STRICT ? static_cast<int>(b) == 0 : first == SECCOMP_SET_MODE_FILTER && c != 0;
}

}  // namespace kernlane::preload
