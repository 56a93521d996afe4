#pragma once

#include <fcntl.h>
#include <sys/syscall.h>

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <ctime>

#include "collector/shared/platform/cpu.h"

/// The job's clock is CLOCK_MONOTONIC plus a constant, which the recorder picks so that the clock shows Unix time at
/// the launch. Traces from several hosts therefore line up, and yet a step of the wall clock changes no length and no
/// deadline.
namespace kernlane::wire {

constexpr std::int64_t kNanosecondsPerSecond = 1'000'000'000;

inline std::int64_t timeOn(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * kNanosecondsPerSecond + time.tv_nsec;
}

/// What this process adds to its own CLOCK_MONOTONIC.
inline constinit std::atomic<std::int64_t> clockOffset = 0;

inline std::int64_t now() { return timeOn(CLOCK_MONOTONIC) + clockOffset.load(std::memory_order_relaxed); }

/// How far a time namespace has moved this process's CLOCK_MONOTONIC from the kernel's.
inline std::int64_t timeNamespaceShift() {
  char text[64] = {};  // The file begins "monotonic SECONDS NANOSECONDS".
  const long file =
      cpu::systemCall(SYS_openat, AT_FDCWD, reinterpret_cast<long>("/proc/self/timens_offsets"), O_RDONLY | O_CLOEXEC);
  if (file < 0) return 0;
  cpu::systemCall(SYS_read, file, reinterpret_cast<long>(text), sizeof text - 1);
  cpu::systemCall(SYS_close, file);
  char* rest = nullptr;
  const std::int64_t seconds = std::strtoll(text + sizeof "monotonic", &rest, 10);
  return seconds * kNanosecondsPerSecond + std::strtoll(rest, nullptr, 10);
}

/// How far another clock is ahead of the job's, and by how much that may be wrong.
struct ClockReading {
  std::int64_t lead = 0;
  std::int64_t error = INT64_MAX;
};

/// Reads the other clock between two readings of ours. An interrupt may spoil a try, so it keeps the best of a few.
template <class ReadOther>
ClockReading compareClock(ReadOther readOther) {
  constexpr int kTries = 3;
  ClockReading best;
  for (int i = 0; i < kTries; ++i) {
    const std::int64_t before = now();
    const std::int64_t other = readOther();
    const std::int64_t error = (now() - before) / 2;
    if (error < best.error) best = {other - (before + error), error};
  }
  return best;
}

}  // namespace kernlane::wire
