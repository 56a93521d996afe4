#include "collector/in_process/libc/timer_sampling.h"

#include <sys/resource.h>

#include <csignal>
#include <mutex>

#include "collector/in_process/base/channel.h"
#include "collector/in_process/libc/interpose.h"

extern "C" void* mainStackEnd asm("__libc_stack_end");

namespace kernlane::preload {
namespace {

/// Ignored by default, so it cannot kill a program that resets its handlers or calls exec.
constexpr int kSignal = SIGURG;

struct SampledThread {
  int timer = -1;
  std::uintptr_t stackLow = 0;
  std::uintptr_t stackHigh = 0;
  std::int64_t cpuTime = 0;
  /// The threads that have timers form a list, so that one of them can stop them all.
  SampledThread* next = nullptr;
  SampledThread** link = nullptr;
};
constinit thread_local SampledThread sampledThread;
constinit SampledThread* firstSampledThread = nullptr;
constinit wire::SpinLock sampledThreadsLock;

constinit std::atomic<wire::Samples*> samples = nullptr;
constinit std::int64_t period = 0;

/// What the program has asked for. Our handler stays in place, and passes on the signals that are not ours.
constinit struct sigaction programsAction{};

void passOn(int signal, siginfo_t* info, void* context) {
  const struct sigaction action = programsAction;
  if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) return;
  if ((action.sa_flags & SA_RESETHAND) != 0) programsAction = {};
  pthread_sigmask(SIG_BLOCK, &action.sa_mask, nullptr);  // until the handler returns
  if ((action.sa_flags & SA_SIGINFO) != 0) {
    action.sa_sigaction(signal, info, context);
  } else {
    action.sa_handler(signal);
  }
}

bool isOurs(long signal) { return static_cast<int>(signal) == kSignal && period > 0; }

long keepAction(const Call& call) {
  const struct sigaction before = programsAction;
  if (const auto* wanted = call.at<const struct sigaction*>(1)) programsAction = *wanted;
  if (auto* old = call.at<struct sigaction*>(2)) *old = before;
  return 0;
}

long keepHandler(const Call& call) {
  const sighandler_t before = programsAction.sa_handler;
  programsAction = {};
  programsAction.sa_handler = call.at<sighandler_t>(1);
  return reinterpret_cast<long>(before);
}

void takeSample(int signal, siginfo_t* info, void* context) {
  if (info->si_code != SI_TIMER || info->si_value.sival_ptr != &period) return passOn(signal, info, context);
  wire::Samples* const shared = samples;
  SampledThread& thread = sampledThread;
  if (shared == nullptr || thread.timer < 0) return;
  const std::size_t slot = shared->taken++ % wire::kSampleSlots;
  if (auto free = wire::BufferState::Free;
      !shared->states[slot].compare_exchange_strong(free, wire::BufferState::Filling)) {
    ++shared->dropped;
    return;
  }
  wire::StackSample& sample = shared->slots[slot];
  sample.registers = cpu::registersIn(*static_cast<const ucontext_t*>(context));
  const std::uintptr_t top = sample.registers[cpu::kStackPointer];
  const bool isOwnStack = top >= thread.stackLow && top < thread.stackHigh;  // A coroutine's is of unknown size.
  sample.stackSize = isOwnStack ? std::min(thread.stackHigh - top, sizeof sample.stack) : 0;
  wire::copyUnseen(sample.stack, reinterpret_cast<const void*>(top), sample.stackSize);
  sample.tid = wire::currentTid();
  sample.time = wire::now();
  // The kernel fires these timers only on its ticks, so a sample counts for the CPU time since the last.
  const std::int64_t spent = wire::threadCpuTime();
  sample.weight = spent - std::exchange(thread.cpuTime, spent);
  shared->states[slot] = wire::BufferState::Full;
}

void startTimer() {
  SampledThread& thread = sampledThread;
  const std::scoped_lock lock(sampledThreadsLock);
  thread.timer = -1;
  if (samples == nullptr) return;
  thread.cpuTime = wire::threadCpuTime();
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = kSignal;
  event.sigev_value.sival_ptr = &period;
  event._sigev_un._tid = static_cast<pid_t>(wire::currentTid());
  if (wire::systemCall(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &thread.timer) != 0) return;
  const timespec interval{period / wire::kNanosecondsPerSecond, period % wire::kNanosecondsPerSecond};
  const itimerspec schedule{interval, interval};
  wire::systemCall(SYS_timer_settime, thread.timer, 0, &schedule, 0);
  thread.next = std::exchange(firstSampledThread, &thread);
  thread.link = &firstSampledThread;
  if (thread.next != nullptr) thread.next->link = &thread.next;
}

/// The caller holds the lock.
void deleteTimer(SampledThread& thread) {
  if (thread.timer < 0) return;
  wire::systemCall(SYS_timer_delete, std::exchange(thread.timer, -1));
  *thread.link = thread.next;
  if (thread.next != nullptr) thread.next->link = thread.link;
}

/// A child inherits no timer.
void sampleChild() {
  firstSampledThread = nullptr;
  sampledThreadsLock.unlock();
  if (samples == nullptr) return;
  wire::systemCall(SYS_munmap, samples.load(), sizeof(wire::Samples));
  samples = wire::shareSamples();
  startTimer();
}

}  // namespace

INTERPOSE_IF(isOurs(a), sigaction, keepAction)
INTERPOSE_IF(isOurs(a), signal, keepHandler)
INTERPOSE_IF(isOurs(a), __sysv_signal, keepHandler)

void startSampling() {
  const char* wanted = std::getenv(wire::kSamplingVariable);
  const std::int64_t asked = wanted != nullptr ? std::strtoll(wanted, nullptr, 10) : 0;
  if (asked <= 0) return;
  samples = wire::shareSamples();
  struct sigaction action{};
  action.sa_sigaction = takeSample;
  // A runtime whose stacks are too small for a handler, such as Go's, gives each thread a stack for signals.
  action.sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK;
  sigaction(kSignal, &action, &programsAction);
  period = asked;
  pthread_atfork(nullptr, nullptr, sampleChild);

  // The kernel keeps at least this much below the main stack free of other mappings, unless its limit is lower.
  constexpr std::size_t kRoomBelowMainStack = 128 << 20;
  rlimit limit{};
  wire::systemCall(SYS_getrlimit, RLIMIT_STACK, &limit);
  sampledThread.stackHigh = reinterpret_cast<std::uintptr_t>(mainStackEnd);
  sampledThread.stackLow = sampledThread.stackHigh - std::min<std::size_t>(limit.rlim_cur, kRoomBelowMainStack);
  startTimer();
}

void startSamplingThisThread(std::size_t stackSize) {
  if (samples == nullptr) return;
  // pthread_getattr_np would allocate. But glibc puts the thread's handle within the top page of its stack.
  sampledThread.stackHigh = pthread_self();
  sampledThread.stackLow = sampledThread.stackHigh + cpu::kPageSize - stackSize;
  startTimer();
}

void stopSamplingThisThread() {
  if (period == 0) return;
  const std::scoped_lock lock(sampledThreadsLock);
  deleteTimer(sampledThread);
}

void stopSamplingAllThreads() {
  const std::scoped_lock lock(sampledThreadsLock);
  samples = nullptr;
  while (firstSampledThread != nullptr) deleteTimer(*firstSampledThread);
}

}  // namespace kernlane::preload
