#pragma once

#include <pthread.h>

#include <cstdint>
#include <cstdio>

#if !defined(__linux__) || !defined(__GLIBC__)
#error "The collector needs Linux and glibc."
#endif

/// What the collector knows of glibc's private structures. It looks at them to learn whether a call will block, since
/// trying the call first would change what the program does.
namespace kernlane::glibc {

template <class Word>
Word peek(const Word& word) {
  return __atomic_load_n(&word, __ATOMIC_RELAXED);
}

/// The id of a thread's CPU clock is made from its tid, which glibc knows without a system call.
inline std::uint32_t currentTid() {
  constexpr int kClockTypeBits = 3;
  clockid_t clock = 0;
  pthread_getcpuclockid(pthread_self(), &clock);
  return static_cast<std::uint32_t>(~(clock >> kClockTypeBits));
}

inline bool isLocked(const pthread_mutex_t& mutex) { return peek(mutex.__data.__lock) != 0; }
inline const int& ownerTid(const pthread_mutex_t& mutex) { return mutex.__data.__owner; }

// In this word, the second bit stands for a writer, and readers are counted from the fourth.
inline bool hasWriter(const pthread_rwlock_t& lock) { return (peek(lock.__data.__readers) & 2U) != 0; }
inline bool hasReaderOrWriter(const pthread_rwlock_t& lock) { return (peek(lock.__data.__readers) & ~1U) != 0; }
inline const int& writerTid(const pthread_rwlock_t& lock) { return lock.__data.__cur_writer; }

/// A semaphore counts its own waiters, and so knows of those in other programs too.
struct Semaphore {
  unsigned value;
  unsigned waiters;
};

inline bool isRunning(const pthread_once_t& once) { return (peek(once) & 1) != 0; }
inline bool hasRun(const pthread_once_t& once) { return (peek(once) & 2) != 0; }

inline int descriptorOf(const FILE& stream) { return stream._fileno; }
inline std::ptrdiff_t bytesToRead(const FILE& stream) { return stream._IO_read_end - stream._IO_read_ptr; }
inline std::ptrdiff_t roomToWrite(const FILE& stream) { return stream._IO_write_end - stream._IO_write_ptr; }
inline bool hasUnwrittenBytes(const FILE& stream) { return stream._IO_write_ptr > stream._IO_write_base; }

}  // namespace kernlane::glibc
