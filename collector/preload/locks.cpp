// Waits for what has an address: locks, condition variables, semaphores, barriers and futexes.

#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>

#include <cerrno>

#include "collector/preload/code_owners.h"
#include "collector/preload/waiting.h"

// glibc's own names for these, which need no looking up.
extern "C" int directMutexLock(pthread_mutex_t*) asm("__pthread_mutex_lock");
extern "C" int directMutexUnlock(pthread_mutex_t*) asm("__pthread_mutex_unlock");

namespace kernlane::preload {
namespace {

Object objectAt(ObjectKind kind, long address) { return {kind, static_cast<std::uint64_t>(address)}; }

template <class Word>
Word peek(const Word& word) {
  return __atomic_load_n(&word, __ATOMIC_RELAXED);
}

/// Some of these calls return their error, and others set errno.
bool failed(long result) { return static_cast<int>(result) != 0; }

[[gnu::noinline]] long await(const Call& call, ObjectKind kind, const void* holderAt = nullptr) {
  // Threads that launch contend for the driver's locks all the time, within calls that are recorded anyway.
  if (kind == ObjectKind::Lock && ownerOf(call.caller) != CodeOwner::Program) return call.run();
  const Object object = objectAt(kind, call.arguments[0]);
  Awaited::add(call.arguments[0]);
  Waiting waiting(call, object, holderAt);
  const long result = call.run();
  Awaited::remove();
  if (waiting.end()) waiting.report(object, kind != ObjectKind::Barrier && failed(result));
  return result;
}

template <ObjectKind Kind>
long wake(const Call& call) {
  wire::send(wire::Wake{objectAt(Kind, call.arguments[0])});
  return call.run();
}

/// Looking, unlike trying, leaves the program to make exactly the calls that it would have made.
bool isHeld(const pthread_mutex_t* mutex) {
  return peek(mutex->__data.__lock) != 0 && recordsWaits.load(std::memory_order_relaxed) &&
         static_cast<std::uint32_t>(peek(mutex->__data.__owner)) != wire::currentTid();
}

long awaitMutex(const Call& call) {
  return await(call, ObjectKind::Lock, &call.at<pthread_mutex_t*>(0)->__data.__owner);
}

/// In glibc's word for it, the second bit stands for a writer, and readers are counted from the fourth.
bool keepsOut(long lock, unsigned bits) {
  return (peek(reinterpret_cast<pthread_rwlock_t*>(lock)->__data.__readers) & bits) != 0 && recordsWaits;
}
constexpr unsigned kWriter = 2;
constexpr unsigned kAnyone = ~1U;

long awaitRwlock(const Call& call) {
  return await(call, ObjectKind::Lock, &call.at<pthread_rwlock_t*>(0)->__data.__cur_writer);
}

long awaitCondition(const Call& call) {
  if (Awaited::holds(call.arguments[1])) wire::send(wire::Wake{objectAt(ObjectKind::Lock, call.arguments[1])});
  return await(call, ObjectKind::Condition);
}

/// glibc's semaphore counts its own waiters, and so knows those in other programs too.
struct Semaphore {
  unsigned value;
  unsigned waiters;
};
bool isEmpty(long semaphore) { return peek(reinterpret_cast<Semaphore*>(semaphore)->value) == 0 && recordsWaits; }
bool hasWaiters(long semaphore) { return peek(reinterpret_cast<Semaphore*>(semaphore)->waiters) != 0 && recordsWaits; }

long awaitSemaphore(const Call& call) { return await(call, ObjectKind::Semaphore); }

long awaitBarrier(const Call& call) {
  wire::send(wire::Wake{objectAt(ObjectKind::Barrier, call.arguments[0])});
  return await(call, ObjectKind::Barrier);
}

/// Allocators lock while functions are being looked up, so these two have somewhere to go from the start.
using MutexFunction = int(pthread_mutex_t*);
constinit MutexFunction* nextLock = directMutexLock;
constinit MutexFunction* nextUnlock = directMutexUnlock;

template <class To, class From>
To* asFunction(From* function) {
  return reinterpret_cast<To*>(reinterpret_cast<void (*)()>(function));
}

[[gnu::constructor(102)]] void findMutexFunctions() {
  auto* lock = asFunction<MutexFunction>(findNext("pthread_mutex_lock"));
  nextUnlock = asFunction<MutexFunction>(findNext("pthread_mutex_unlock"));
  nextLock = lock;
}

[[gnu::noinline]] int lockIfHeld(pthread_mutex_t* mutex, const void* caller) {
  if (!isHeld(mutex)) return nextLock(mutex);
  return static_cast<int>(
      awaitMutex({"pthread_mutex_lock", asFunction<AnyFunction>(nextLock), caller, {reinterpret_cast<long>(mutex)}}));
}

[[gnu::noinline]] int unlockAwaited(pthread_mutex_t* mutex) {
  wire::send(wire::Wake{objectAt(ObjectKind::Lock, reinterpret_cast<long>(mutex))});
  return nextUnlock(mutex);
}

}  // namespace

extern "C" {
[[gnu::visibility("default")]] int interposedLock(pthread_mutex_t* mutex) asm("pthread_mutex_lock");
[[gnu::visibility("default")]] int interposedUnlock(pthread_mutex_t* mutex) asm("pthread_mutex_unlock");
[[gnu::visibility("default")]] long interposedSyscall(long number, long a, long b, long c, long d, long e,
                                                      long f) asm("syscall");
}

int interposedLock(pthread_mutex_t* mutex) {
  return peek(mutex->__data.__lock) == 0 ? nextLock(mutex) : lockIfHeld(mutex, __builtin_return_address(0));
}

int interposedUnlock(pthread_mutex_t* mutex) {
  return Awaited::holds(reinterpret_cast<long>(mutex)) ? unlockAwaited(mutex) : nextUnlock(mutex);
}

/// C++'s futures and atomic waits, Rust's locks and many others reach the kernel this way.
long interposedSyscall(long number, long a, long b, long c, long d, long e, long f) {
  auto* const next = asFunction<decltype(interposedSyscall)>(Next<"syscall">::get());
  if (number != SYS_futex || !recordsWaits) return next(number, a, b, c, d, e, f);
  const int operation = static_cast<int>(b) & FUTEX_CMD_MASK;
  const Object object = objectAt(ObjectKind::Futex, a);
  if (operation != FUTEX_WAIT && operation != FUTEX_WAIT_BITSET) {
    wire::send(wire::Wake{object});
    return next(number, a, b, c, d, e, f);
  }
  const Call call{"futex", nullptr, __builtin_return_address(0)};
  Waiting waiting(call, object);
  const long result = next(number, a, b, c, d, e, f);
  if (waiting.end()) waiting.report(object, failed(result) && errno != EAGAIN);
  return result;
}

INTERPOSE_IF(isHeld(reinterpret_cast<pthread_mutex_t*>(a)), pthread_mutex_timedlock, awaitMutex)
INTERPOSE_IF(isHeld(reinterpret_cast<pthread_mutex_t*>(a)), pthread_mutex_clocklock, awaitMutex)

INTERPOSE_IF(keepsOut(a, kWriter), pthread_rwlock_rdlock, awaitRwlock)
INTERPOSE_IF(keepsOut(a, kWriter), pthread_rwlock_timedrdlock, awaitRwlock)
INTERPOSE_IF(keepsOut(a, kWriter), pthread_rwlock_clockrdlock, awaitRwlock)
INTERPOSE_IF(keepsOut(a, kAnyone), pthread_rwlock_wrlock, awaitRwlock)
INTERPOSE_IF(keepsOut(a, kAnyone), pthread_rwlock_timedwrlock, awaitRwlock)
INTERPOSE_IF(keepsOut(a, kAnyone), pthread_rwlock_clockwrlock, awaitRwlock)
INTERPOSE_IF(Awaited::holds(a), pthread_rwlock_unlock, wake<ObjectKind::Lock>)

INTERPOSE(pthread_cond_wait, awaitCondition)
INTERPOSE(pthread_cond_timedwait, awaitCondition)
INTERPOSE(pthread_cond_clockwait, awaitCondition)
INTERPOSE_IF(Awaited::holds(a), pthread_cond_signal, wake<ObjectKind::Condition>)
INTERPOSE_IF(Awaited::holds(a), pthread_cond_broadcast, wake<ObjectKind::Condition>)

INTERPOSE_IF(isEmpty(a), sem_wait, awaitSemaphore)
INTERPOSE_IF(isEmpty(a), sem_timedwait, awaitSemaphore)
INTERPOSE_IF(isEmpty(a), sem_clockwait, awaitSemaphore)
INTERPOSE_IF(hasWaiters(a), sem_post, wake<ObjectKind::Semaphore>)

INTERPOSE(pthread_barrier_wait, awaitBarrier)

}  // namespace kernlane::preload
