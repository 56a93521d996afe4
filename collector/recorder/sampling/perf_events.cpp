#include "collector/recorder/sampling/perf_events.h"

#include <linux/perf_event.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <cstring>

#include "model/records/error.h"

namespace kernlane::recorder {
namespace {

constexpr std::size_t kPage = cpu::kPageSize;
/// Beyond its own limit on locked memory, all of a user's programs share this much for each CPU.
constexpr std::size_t kSharedAllowance = 128 * kPage;
constexpr std::size_t kModestRing = kSharedAllowance / 4;
/// It holds an eighth of a second of samples, which outlasts most of the reader's waits for a core.
constexpr std::size_t kRoomyRing = 4 * kSharedAllowance;
constexpr std::size_t kSmallestRing = 2 * kPage;
constexpr std::size_t kMinSamplesInRing = 4;
constexpr std::chrono::milliseconds kReadEvery{2};

/// PERF_RECORD_MISC_SWITCH_OUT_PREEMPT, which older headers lack.
constexpr std::uint16_t kWasPreempted = 1 << 14;

/// A switch is just this. A record of losses has their number in place of the time.
struct RecordStart {
  perf_event_header header;
  std::uint32_t pid;
  std::uint32_t tid;
  std::uint64_t time;
};

struct SampleRecord {
  RecordStart start;
  std::uint64_t abi;
  std::uint64_t registers[cpu::kPerfRegisterNumbers.size()];
  std::uint64_t stackSize;  // then that many bytes, then the number of them that are real
};

FileDescriptor openEvent(int pid, int cpu, PerfEvents::Wanted wanted, std::size_t stackBytes) {
  perf_event_attr attributes{};
  attributes.size = sizeof attributes;
  attributes.type = PERF_TYPE_SOFTWARE;
  attributes.config = wanted.period > 0 ? PERF_COUNT_SW_TASK_CLOCK : PERF_COUNT_SW_DUMMY;
  attributes.sample_period = wanted.period;
  attributes.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
  attributes.sample_regs_user = cpu::kPerfRegisterMask;
  attributes.sample_stack_user = stackBytes;
  attributes.context_switch = wanted.switches ? 1 : 0;
  attributes.disabled = attributes.enable_on_exec = attributes.inherit = attributes.sample_id_all = 1;
  attributes.exclude_kernel = attributes.exclude_hv = attributes.use_clockid = 1;
  attributes.wakeup_events = 1;
  attributes.clockid = CLOCK_MONOTONIC;
  return FileDescriptor(
      static_cast<int>(syscall(SYS_perf_event_open, &attributes, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC)));
}

/// It leaves room for another recorder, and for the program.
std::size_t largestRing() {
  rlimit locked{};
  getrlimit(RLIMIT_MEMLOCK, &locked);
  if (geteuid() == 0 || locked.rlim_cur == RLIM_INFINITY) return kRoomyRing;
  return locked.rlim_cur / sysconf(_SC_NPROCESSORS_CONF) > kModestRing ? kSharedAllowance : kModestRing;
}

}  // namespace

bool PerfEvents::areAllowed() { return static_cast<bool>(openEvent(0, -1, {kMillisecond, true}, kPage)); }

PerfEvents::PerfEvents(int pid, Wanted wanted) : wanted_(wanted), ringBytes_(largestRing()) {
  while (!open(pid)) {
    ringBytes_ /= 2;
    if (ringBytes_ < kSmallestRing) throw Error("no memory may be locked for its buffers: raise ulimit -l");
  }
}

bool PerfEvents::open(int pid) {
  rings_.clear();
  const std::size_t size = kPage + ringBytes_;
  // Only an event that is tied to a CPU can both follow children and have a ring.
  for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_CONF); ++cpu) {
    FileDescriptor event = openEvent(pid, cpu, wanted_, std::min(RawStack::kMaxBytes, ringBytes_ / kMinSamplesInRing));
    if (!event && errno == ENODEV) continue;  // offline
    if (!event) throw Error("{}", std::strerror(errno));
    void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, event.get(), 0);
    if (memory == MAP_FAILED) return false;
    rings_.push_back({std::move(event),
                      {static_cast<std::byte*>(memory), [size](std::byte* mapped) { munmap(mapped, size); }},
                      static_cast<std::uint32_t>(cpu)});
  }
  return true;
}

void PerfEvents::deliverTo(Inbox& inbox) {
  reader_ = std::jthread([this, &inbox](const std::stop_token& stop) {
    std::vector<pollfd> samples;
    samples.reserve(rings_.size());
    for (const Ring& ring : rings_) samples.push_back({ring.event.get(), POLLIN, 0});
    for (bool isLast = false; !isLast;) {
      // Python's frames are not in a sample, so they must be read as soon as it is taken.
      const bool isUrgent = inbox.python.hasAny() && (samples.front().revents & POLLHUP) == 0;
      poll(samples.data(), isUrgent ? samples.size() : 0, kReadEvery.count());
      isLast = stop.stop_requested();
      // A job that outlives the recording would go on filling the rings.
      for (const Ring& ring : std::span(rings_).first(isLast ? rings_.size() : 0))
        ioctl(ring.event.get(), PERF_EVENT_IOC_DISABLE, 0);
      // Adding a sample can take milliseconds, so the rings are emptied again after each.
      for (std::deque<RawStack> taken;; taken.pop_front()) {
        for (const Ring& ring : rings_) drain(ring, inbox, taken);
        if (taken.empty()) break;
        inbox.add(std::move(taken.front()));
      }
    }
  });
}

void PerfEvents::drain(const Ring& ring, Inbox& inbox, std::deque<RawStack>& samples) {
  auto& control = *reinterpret_cast<perf_event_mmap_page*>(ring.memory.get());
  const auto copy = [&](std::uint64_t position, void* to, std::size_t size) {
    copyFromRing({ring.memory.get() + kPage, ringBytes_}, position, to, size);
  };
  const std::uint64_t head = std::atomic_ref(control.data_head).load(std::memory_order_acquire);
  if (head == control.data_tail) return;
  for (std::uint64_t at = control.data_tail; at < head;) {
    SampleRecord record{};
    copy(at, &record.start, sizeof record.start);
    const auto [header, pid, tid, time] = record.start;
    if (header.type == PERF_RECORD_SAMPLE) copy(at, &record, sizeof record);
    if (header.type == PERF_RECORD_LOST) {
      lost_ += static_cast<std::int64_t>(time);
    } else if (header.type == PERF_RECORD_SWITCH && static_cast<int>(tid) > 0) {  // a thread that has ended has no id
      using enum Switch::Kind;
      const bool isOut = (header.misc & PERF_RECORD_MISC_SWITCH_OUT) != 0;
      inbox.add(Switch{static_cast<Time>(time) + clockOffset_, static_cast<int>(pid), tid, ring.cpu,
                       !isOut                               ? In
                       : (header.misc & kWasPreempted) != 0 ? IsPreempted
                                                            : Sleeps});
    } else if (record.abi == PERF_SAMPLE_REGS_ABI_64) {
      RawStack stack{RawStack::Kind::Sample, static_cast<int>(pid), tid, static_cast<Time>(time) + clockOffset_,
                     wanted_.period};
      for (std::size_t i = 0; i < cpu::kPerfRegisterNumbers.size(); ++i)
        stack.registers[cpu::kPerfRegisterNumbers[i]] = record.registers[i];
      std::uint64_t real = 0;
      if (record.stackSize != 0) copy(at + sizeof record + record.stackSize, &real, sizeof real);
      stack.bytes.resize(std::min(real, record.stackSize));
      copy(at + sizeof record, stack.bytes.data(), stack.bytes.size());
      samples.push_back(std::move(stack));
    }
    at += header.size;
  }
  std::atomic_ref(control.data_tail).store(head, std::memory_order_release);
}

}  // namespace kernlane::recorder
