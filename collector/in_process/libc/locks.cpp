// Waits for what has an address: locks, condition variables, semaphores, barriers and futexes. C11's kinds are
// POSIX's under other names.

#include <linux/futex.h>

#include "collector/in_process/libc/code_owners.h"
#include "collector/in_process/libc/quiet.h"
#include "collector/in_process/libc/waiting.h"

namespace kernlane::preload {
namespace {

template <class Type>
const Type& pointee(long address) {
  return *reinterpret_cast<const Type*>(address);
}

/// Some of these calls return their error, and others set errno.
bool failed(long result) { return static_cast<int>(result) != 0; }

[[gnu::noinline]] long await(const Call& call, ObjectKind kind, const void* holderAt = nullptr) {
  // Threads that launch contend for the driver's locks all the time, within calls that are recorded anyway.
  if (kind == ObjectKind::Lock && ownerOf(call.caller) != CodeOwner::Program) return call.run();
  const Object object{kind, call.at<std::uint64_t>(0)};
  Awaited::add(call.arguments[0]);
  Waiting waiting(call, object, holderAt);
  const long result = call.run();
  Awaited::remove();
  if (waiting.end()) waiting.report(object, kind != ObjectKind::Barrier && failed(result));
  return result;
}

template <ObjectKind Kind>
[[gnu::noinline]] long wake(const Call& call) {
  if (isRecordingWaits()) announceWake(Kind, call.arguments[0]);
  return call.run();
}

bool isHeldByAnother(long address) {
  const auto& mutex = pointee<pthread_mutex_t>(address);
  return glibc::isLocked(mutex) && isRecordingWaits() &&
         static_cast<std::uint32_t>(glibc::peek(glibc::ownerTid(mutex))) != wire::currentTid();
}

long awaitMutex(const Call& call) {
  return await(call, ObjectKind::Lock, &glibc::ownerTid(*call.at<const pthread_mutex_t*>(0)));
}

bool blocksReaders(long lock) { return isRecordingWaits() && glibc::hasWriter(pointee<pthread_rwlock_t>(lock)); }
bool blocksWriters(long lock) {
  return isRecordingWaits() && glibc::hasReaderOrWriter(pointee<pthread_rwlock_t>(lock));
}

long awaitRwlock(const Call& call) {
  return await(call, ObjectKind::Lock, &glibc::writerTid(*call.at<const pthread_rwlock_t*>(0)));
}

long awaitCondition(const Call& call) {
  if (Awaited::holds(call.arguments[1])) announceWake(ObjectKind::Lock, call.arguments[1]);
  return await(call, ObjectKind::Condition);
}

bool isEmpty(long semaphore) {
  return isRecordingWaits() && glibc::peek(pointee<glibc::Semaphore>(semaphore).value) == 0;
}
bool hasWaiters(long semaphore) {
  return isRecordingWaits() && glibc::peek(pointee<glibc::Semaphore>(semaphore).waiters) != 0;
}

long awaitSemaphore(const Call& call) { return await(call, ObjectKind::Semaphore); }

long awaitBarrier(const Call& call) {
  announceWake(ObjectKind::Barrier, call.arguments[0]);
  return await(call, ObjectKind::Barrier);
}

/// The thread's call to pthread_once that is about to run its routine.
constinit thread_local const Call* pendingOnce = nullptr;

void runOnceAndWake() {
  const Call call = *pendingOnce;
  call.at<void (*)()>(1)();
  if (Awaited::holds(call.arguments[0])) announceWake(ObjectKind::Lock, call.arguments[0]);
}

bool hasYetToRun(long once) { return !glibc::hasRun(pointee<pthread_once_t>(once)) && isRecordingWaits(); }

[[gnu::noinline]] long onOnce(const Call& call) {
  if (glibc::isRunning(*call.at<const pthread_once_t*>(0))) return await(call, ObjectKind::Lock);
  const Call* const outer = std::exchange(pendingOnce, &call);  // A signal handler may get here in between.
  const long result = call.next(call.arguments[0], reinterpret_cast<long>(&runOnceAndWake), 0, 0, 0, 0);
  pendingOnce = outer;
  return result;
}

[[gnu::noinline]] int lockHeldMutex(long mutex, const void* caller) {
  const Call call{"pthread_mutex_lock", Next<"pthread_mutex_lock">::get(), caller, {mutex}};
  return static_cast<int>(isHeldByAnother(mutex) ? awaitMutex(call) : call.run());
}

[[gnu::noinline]] int unlockAwaitedMutex(long mutex) {
  return static_cast<int>(wake<ObjectKind::Lock>({.next = Next<"pthread_mutex_unlock">::get(), .arguments = {mutex}}));
}

template <class Function>
Function* asFunction(AnyFunction* function) {
  return reinterpret_cast<Function*>(reinterpret_cast<void (*)()>(function));
}

}  // namespace

// The first two are the hottest calls of all, so each is written to be a test and a jump.
extern "C" {
[[gnu::visibility("default")]] int interposedLock(long mutex) asm("pthread_mutex_lock");
[[gnu::visibility("default")]] int interposedUnlock(long mutex) asm("pthread_mutex_unlock");
[[gnu::visibility("default")]] long interposedSyscall(long number, long a, long b, long c, long d, long e,
                                                      long f) asm("syscall");
}

int interposedLock(long mutex) {
  if (glibc::isLocked(pointee<pthread_mutex_t>(mutex))) return lockHeldMutex(mutex, __builtin_return_address(0));
  return asFunction<int(long)>(Next<"pthread_mutex_lock">::get())(mutex);
}

int interposedUnlock(long mutex) {
  if (Awaited::holds(mutex)) return unlockAwaitedMutex(mutex);
  return asFunction<int(long)>(Next<"pthread_mutex_unlock">::get())(mutex);
}

/// C++'s futures and atomic waits, Rust's locks and many others reach the kernel this way. So does libseccomp.
long interposedSyscall(long number, long a, long b, long c, long d, long e, long f) {
  auto* const next = asFunction<decltype(interposedSyscall)>(Next<"syscall">::get());
  if (installsSeccompFilter(number, a, b, c)) goQuiet(wire::Miss::SeccompFilter);
  if (number != SYS_futex || !isRecordingWaits()) return next(number, a, b, c, d, e, f);
  const int operation = static_cast<int>(b) & FUTEX_CMD_MASK;
  const Object object{ObjectKind::Futex, static_cast<std::uint64_t>(a)};
  if (operation != FUTEX_WAIT && operation != FUTEX_WAIT_BITSET) {
    announceWake(object.kind, object.id);
    return next(number, a, b, c, d, e, f);
  }
  const Call call{"futex", nullptr, __builtin_return_address(0)};
  Waiting waiting(call, object);
  const long result = next(number, a, b, c, d, e, f);
  if (waiting.end()) waiting.report(object, failed(result) && errno != EAGAIN);
  return result;
}

INTERPOSE_IF(isHeldByAnother(a), pthread_mutex_timedlock, awaitMutex)
INTERPOSE_THREADS_SINCE("2.30", isHeldByAnother(a), pthread_mutex_clocklock, awaitMutex)
INTERPOSE_THREADS_SINCE("2.28", isHeldByAnother(a), mtx_lock, awaitMutex)
INTERPOSE_THREADS_SINCE("2.28", isHeldByAnother(a), mtx_timedlock, awaitMutex)
INTERPOSE_THREADS_SINCE("2.28", Awaited::holds(a), mtx_unlock, wake<ObjectKind::Lock>)

INTERPOSE_IF(blocksReaders(a), pthread_rwlock_rdlock, awaitRwlock)
INTERPOSE_IF(blocksReaders(a), pthread_rwlock_timedrdlock, awaitRwlock)
INTERPOSE_THREADS_SINCE("2.30", blocksReaders(a), pthread_rwlock_clockrdlock, awaitRwlock)
INTERPOSE_IF(blocksWriters(a), pthread_rwlock_wrlock, awaitRwlock)
INTERPOSE_IF(blocksWriters(a), pthread_rwlock_timedwrlock, awaitRwlock)
INTERPOSE_THREADS_SINCE("2.30", blocksWriters(a), pthread_rwlock_clockwrlock, awaitRwlock)
INTERPOSE_IF(Awaited::holds(a), pthread_rwlock_unlock, wake<ObjectKind::Lock>)

INTERPOSE(pthread_cond_wait, awaitCondition)
INTERPOSE(pthread_cond_timedwait, awaitCondition)
INTERPOSE_THREADS_SINCE("2.30", isRecordingWaits(), pthread_cond_clockwait, awaitCondition)
INTERPOSE_THREADS_SINCE("2.28", isRecordingWaits(), cnd_wait, awaitCondition)
INTERPOSE_THREADS_SINCE("2.28", isRecordingWaits(), cnd_timedwait, awaitCondition)
INTERPOSE_IF(Awaited::holds(a), pthread_cond_signal, wake<ObjectKind::Condition>)
INTERPOSE_IF(Awaited::holds(a), pthread_cond_broadcast, wake<ObjectKind::Condition>)
INTERPOSE_THREADS_SINCE("2.28", Awaited::holds(a), cnd_signal, wake<ObjectKind::Condition>)
INTERPOSE_THREADS_SINCE("2.28", Awaited::holds(a), cnd_broadcast, wake<ObjectKind::Condition>)

INTERPOSE_IF(isEmpty(a), sem_wait, awaitSemaphore)
INTERPOSE_IF(isEmpty(a), sem_timedwait, awaitSemaphore)
INTERPOSE_THREADS_SINCE("2.30", isEmpty(a), sem_clockwait, awaitSemaphore)
INTERPOSE_IF(hasWaiters(a), sem_post, wake<ObjectKind::Semaphore>)

INTERPOSE(pthread_barrier_wait, awaitBarrier)
INTERPOSE_IF(hasYetToRun(a), pthread_once, onOnce)

}  // namespace kernlane::preload
