#include "collector/sampling/perf_events.h"

#include <linux/perf_event.h>
#include <sys/syscall.h>

#include <cstring>

#include "model/records/error.h"

namespace kernlane::recorder {
namespace {

constexpr std::size_t kPage = 4096;
constexpr std::size_t kRingBytes = 128 * kPage;  // the most that a user may lock for each CPU, by default

/// AX to IP, then R8 to R15.
constexpr std::uint64_t kRegisterMask = 0xff01ff;
constexpr int kDwarfNumbers[] = {0, 3, 2, 1, 4, 5, 6, 7, 16, 8, 9, 10, 11, 12, 13, 14, 15};

struct SampleRecord {
  perf_event_header header;
  std::uint32_t pid;
  std::uint32_t tid;
  std::uint64_t time;
  std::uint64_t abi;
  std::uint64_t registers[std::size(kDwarfNumbers)];
  std::uint64_t stackSize;  // then that many bytes, then the number of them that are real
};

FileDescriptor openEvent(int pid, int cpu, Duration period) {
  perf_event_attr attributes{};
  attributes.size = sizeof attributes;
  attributes.type = PERF_TYPE_SOFTWARE;
  attributes.config = PERF_COUNT_SW_TASK_CLOCK;
  attributes.sample_period = period;
  attributes.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
  attributes.sample_regs_user = kRegisterMask;
  attributes.sample_stack_user = sizeof wire::StackSample::stack;
  attributes.disabled = attributes.enable_on_exec = attributes.inherit = 1;
  attributes.exclude_kernel = attributes.exclude_hv = attributes.use_clockid = 1;
  attributes.clockid = CLOCK_REALTIME;
  return FileDescriptor(
      static_cast<int>(syscall(SYS_perf_event_open, &attributes, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC)));
}

}  // namespace

bool PerfEvents::areAllowed() { return static_cast<bool>(openEvent(0, -1, kMillisecond)); }

PerfEvents::PerfEvents(int pid, Duration period) : period_(period) {
  // Only an event that is tied to a CPU can both follow children and have a ring.
  for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_CONF); ++cpu) {
    FileDescriptor event = openEvent(pid, cpu, period);
    if (!event && errno == ENODEV) continue;  // offline
    void* memory =
        event ? mmap(nullptr, kPage + kRingBytes, PROT_READ | PROT_WRITE, MAP_SHARED, event.get(), 0) : MAP_FAILED;
    if (memory == MAP_FAILED)
      throw Error("perf_event_open cannot sample here ({}): use --cpu-sampling-method timer", std::strerror(errno));
    rings_.push_back({std::move(event), {static_cast<std::byte*>(memory), kPage + kRingBytes}});
  }
}

PerfEvents::~PerfEvents() {
  for (const Ring& ring : rings_) munmap(ring.memory.data(), ring.memory.size());
}

void PerfEvents::drain(const std::function<void(int, const wire::StackSample&)>& visit) {
  wire::StackSample sample;
  for (const Ring& ring : rings_) {
    auto& control = *reinterpret_cast<perf_event_mmap_page*>(ring.memory.data());
    const auto copy = [&](std::uint64_t position, void* to, std::size_t size) {
      copyFromRing(ring.memory.subspan(kPage), position, to, size);
    };
    const std::uint64_t head = std::atomic_ref(control.data_head).load(std::memory_order_acquire);
    for (std::uint64_t at = control.data_tail; at < head;) {
      SampleRecord record{};
      copy(at, &record, sizeof record);
      if (record.header.type == PERF_RECORD_LOST)
        lost_ += static_cast<std::int64_t>(record.time);  // its count lies there
      if (record.header.type == PERF_RECORD_SAMPLE && record.abi == PERF_SAMPLE_REGS_ABI_64) {
        std::uint64_t real = 0;
        if (record.stackSize != 0) copy(at + sizeof record + record.stackSize, &real, sizeof real);
        sample.tid = record.tid;
        sample.time = static_cast<Time>(record.time);
        sample.weight = period_;
        sample.stackSize = std::min(real, sizeof sample.stack);
        for (std::size_t i = 0; i < std::size(kDwarfNumbers); ++i)
          sample.registers[kDwarfNumbers[i]] = record.registers[i];
        copy(at + sizeof record, sample.stack, sample.stackSize);
        visit(static_cast<int>(record.pid), sample);
      }
      at += record.header.size;
    }
    std::atomic_ref(control.data_tail).store(head, std::memory_order_release);
  }
}

}  // namespace kernlane::recorder
