#pragma once

#include <sys/syscall.h>

#include <atomic>
#include <cerrno>
#include <cstdint>
#include <ctime>
#include <type_traits>

#include "collector/shared/wire/clock.h"

/// The system calls that we make for our own purposes go straight to the kernel. That way they leave errno alone, are
/// no cancellation points, pass by every interposer, and can all be stopped in one place.
namespace kernlane::wire {

/// Once the program has installed a seccomp filter, any call of ours might kill it.
inline constinit std::atomic<bool> systemCallsAreBarred = false;

template <class Value>
long asWord(Value value) {
  if constexpr (std::is_pointer_v<Value>) {
    return reinterpret_cast<long>(value);
  } else {
    return static_cast<long>(value);
  }
}

/// Returns the negated error number for a failure.
template <class... Arguments>
long systemCall(long number, Arguments... arguments) {
  if (systemCallsAreBarred.load(std::memory_order_relaxed)) return -ENOSYS;
  return cpu::systemCall(number, asWord(arguments)...);
}

inline void yield() { systemCall(SYS_sched_yield); }

inline std::int64_t threadCpuTime() {
  timespec time{};
  systemCall(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * kNanosecondsPerSecond + time.tv_nsec;
}

/// A lock for brief work. The C library's locks would be recorded as the program's own.
class SpinLock {
 public:
  void lock() {
    while (isHeld_.exchange(true, std::memory_order_acquire)) yield();
  }
  void unlock() { isHeld_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> isHeld_ = false;
};

}  // namespace kernlane::wire
