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

[[gnu::tls_model("initial-exec")]] constinit thread_local ThreadState self;
constinit wire::Samples* samples = nullptr;
constinit std::int64_t period = 0;

std::int64_t threadCpuTime() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

void takeSample(int /*signal*/, siginfo_t* info, void* context) {
  if (info->si_code != SI_TIMER || samples == nullptr || self.timer < 0) return;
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
    const std::int64_t spent = threadCpuTime();
    sample.weight = spent - self.cpuTime;
    self.cpuTime = spent;
    samples->states[slot] = wire::BufferState::Full;
  }
  errno = savedErrno;
}

void startAfreshInChild() {
  munmap(samples, sizeof *samples);
  samples = wire::shareSamples();
  startSamplingThisThread();
}

[[gnu::constructor]] void startSampling() {
  const char* wanted = std::getenv(wire::kSamplingVariable);
  if (wanted == nullptr) return;
  // With perf_event_open the period is 0, and the recorder only needs to hear of this process.
  wire::send({wire::MessageType::Hello});
  period = std::strtoll(wanted, nullptr, 10);
  if (period <= 0) return;
  samples = wire::shareSamples();
  struct sigaction action{};
  action.sa_sigaction = takeSample;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  sigaction(kSignal, &action, nullptr);
  pthread_atfork(nullptr, nullptr, startAfreshInChild);
  startSamplingThisThread();
}

}  // namespace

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
  self.cpuTime = threadCpuTime();
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = kSignal;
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
