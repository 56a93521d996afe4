#include "collector/preload/timer_sampling.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "collector/preload/interpose.h"
#include "collector/wire/channel.h"

namespace kernlane::preload {
namespace {

/// Ignored by default, so it cannot kill a program that resets its handlers or calls exec.
constexpr int kSignal = SIGURG;

struct ThreadState {
  int timer = -1;
  std::uint32_t tid = 0;
  std::uintptr_t stackLow = 0;
  std::uintptr_t stackHigh = 0;
  std::int64_t cpuTime = 0;
};

constinit thread_local ThreadState self;
constinit wire::Samples* samples = nullptr;
constinit std::int64_t period = 0;

/// What the program has asked for. Our handler stays in place, and passes on the signals that are not ours.
constinit struct sigaction programsAction{};

void passOn(int signal, siginfo_t* info, void* context) {
  const struct sigaction action = programsAction;
  if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) return;
  if ((action.sa_flags & SA_RESETHAND) != 0) programsAction = {};
  pthread_sigmask(SIG_BLOCK, &action.sa_mask, nullptr);  // until the handler returns
  (action.sa_flags & SA_SIGINFO) != 0 ? action.sa_sigaction(signal, info, context) : action.sa_handler(signal);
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
  if (samples == nullptr || self.timer < 0) return;
  const int savedErrno = errno;
  const std::size_t slot = samples->taken++ % wire::kSampleSlots;
  if (auto free = wire::BufferState::Free;
      samples->states[slot].compare_exchange_strong(free, wire::BufferState::Filling)) {
    wire::StackSample& sample = samples->slots[slot];
    const greg_t* saved = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
    constexpr int kInDwarfOrder[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
                                     REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    std::ranges::transform(kInDwarfOrder, sample.registers, [saved](int which) { return saved[which]; });
    const auto top = static_cast<std::uintptr_t>(saved[REG_RSP]);
    const bool isOwnStack = top >= self.stackLow && top < self.stackHigh;  // a coroutine's is of unknown size
    sample.stackSize = isOwnStack ? std::min(self.stackHigh - top, sizeof sample.stack) : 0;
    std::memcpy(sample.stack, reinterpret_cast<const void*>(top), sample.stackSize);
    sample.tid = self.tid;
    sample.time = wire::now();
    // The kernel fires these timers only on its ticks, so a sample counts for the CPU time since the last.
    const std::int64_t spent = wire::threadCpuTime();
    sample.weight = spent - self.cpuTime;
    self.cpuTime = spent;
    samples->states[slot] = wire::BufferState::Full;
  }
  errno = savedErrno;
}

void startAfreshInChild() {
  if (samples != nullptr) munmap(samples, sizeof *samples);
  samples = wire::shareSamples();
  startSamplingThisThread();
}

[[gnu::constructor]] void startSampling() {
  const char* wanted = std::getenv(wire::kSamplingVariable);
  if (wanted == nullptr) return;
  const std::int64_t asked = std::strtoll(wanted, nullptr, 10);
  if (asked <= 0) return;
  samples = wire::shareSamples();
  struct sigaction action{};
  action.sa_sigaction = takeSample;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  sigaction(kSignal, &action, &programsAction);
  period = asked;
  pthread_atfork(nullptr, nullptr, startAfreshInChild);
  startSamplingThisThread();
}

}  // namespace

INTERPOSE_IF(isOurs(a), sigaction, keepAction)
INTERPOSE_IF(isOurs(a), signal, keepHandler)
INTERPOSE_IF(isOurs(a), __sysv_signal, keepHandler)

void startSamplingThisThread() {
  if (samples == nullptr) return;
  if (pthread_attr_t attributes; self.stackHigh == 0 && pthread_getattr_np(pthread_self(), &attributes) == 0) {
    void* low = nullptr;
    std::size_t size = 0;
    pthread_attr_getstack(&attributes, &low, &size);
    pthread_attr_destroy(&attributes);
    self.stackLow = reinterpret_cast<std::uintptr_t>(low);
    self.stackHigh = self.stackLow + size;
  }
  self.tid = wire::currentTid();
  self.cpuTime = wire::threadCpuTime();
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = kSignal;
  event.sigev_value.sival_ptr = &period;
  event._sigev_un._tid = static_cast<pid_t>(self.tid);
  const timespec interval{period / 1'000'000'000, period % 1'000'000'000};
  const itimerspec schedule{interval, interval};
  // By system call, since the wrappers would add librt to every program.
  self.timer = -1;
  if (syscall(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &self.timer) == 0)
    syscall(SYS_timer_settime, self.timer, 0, &schedule, nullptr);
}

void stopSamplingThisThread() {
  if (self.timer >= 0) syscall(SYS_timer_delete, self.timer);
  self.timer = -1;
}

}  // namespace kernlane::preload
