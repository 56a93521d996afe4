#include "collector/in_process/cupti/activity_buffers.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <mutex>
#include <string>
#include <unordered_map>

#include "collector/in_process/base/channel.h"
#include "collector/in_process/cupti/capture.h"
#include "collector/in_process/cupti/cupti_clock.h"
#include "collector/in_process/cupti/gpu_sampling.h"
#include "collector/in_process/cupti/instruction_samples.h"

namespace kernlane::inject {
namespace {

using wire::BufferState;

constinit wire::Activity* activity = nullptr;
constinit std::atomic<bool> exiting = false;
constinit std::mutex flushing;

/// Gives each kernel name a number, and tells the recorder. CUPTI's pointer is only a hint: after a module is
/// unloaded, the same address can hold another name.
class KernelNames {
 public:
  std::uint64_t numberOf(const char* name) {
    Entry& entry = entries_[name];
    if (entry.number == 0 || entry.text != name) {
      entry = {name, ++count_};
      wire::send(wire::KernelName{entry.number}, entry.text);
    }
    return entry.number;
  }

  std::mutex mutex;

 private:
  struct Entry {
    std::string text;
    std::uint64_t number = 0;
  };
  std::unordered_map<const char*, Entry> entries_;
  std::uint64_t count_ = 0;
};

constinit KernelNames* kernelNames = nullptr;

std::uint8_t* takeFreeBuffer() {
  for (std::uint32_t i = 0; i < wire::kBufferCount; ++i) {
    BufferState expected = BufferState::Free;
    if (activity->states[i] != expected ||
        !activity->states[i].compare_exchange_strong(expected, BufferState::Filling)) {
      continue;
    }
    std::uint32_t used = activity->buffersEverUsed;
    while (used <= i && !activity->buffersEverUsed.compare_exchange_weak(used, i + 1)) {
    }
    return reinterpret_cast<std::uint8_t*>(activity->buffers[i]);
  }
  return nullptr;
}

/// Runs on the program's threads, under CUPTI's lock.
void CUPTIAPI provideBuffer(std::uint8_t** buffer, std::size_t* size, std::size_t* maxRecords) {
  *size = wire::kBufferSize;
  *maxRecords = 0;
  // Buffers that no recorder will ever free would only use up the program's memory.
  constexpr int kMaxWithoutARecorder = 256;
  *buffer = wire::recorderIsAlive() || activity->buffersEverUsed < kMaxWithoutARecorder ? takeFreeBuffer() : nullptr;
  // Refusing crashes CUPTI before 12.9, so it gets a buffer whose records are then counted as dropped.
  if (*buffer == nullptr) *buffer = new std::uint8_t[wire::kBufferSize]();
}

/// Replaces what the recorder could not follow: pointers into this process.
void publishStrings(CUpti_Activity& record) {
  if (record.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
    auto& kernel = reinterpret_cast<CUpti_ActivityKernel9&>(record);
    if (kernel.name == nullptr) return;
    kernel.name = reinterpret_cast<const char*>(wire::kNumberedName | kernelNames->numberOf(kernel.name));
  } else if (record.kind == CUPTI_ACTIVITY_KIND_DEVICE) {
    const auto& device = reinterpret_cast<const CUpti_ActivityDevice5&>(record);
    if (device.name == nullptr || device.isCudaVisible == 0) return;
    wire::send(wire::DeviceName{device.id}, device.name);
  }
}

/// Walks a buffer as only CUPTI can, noting each kind's size so that the recorder can walk it too.
std::size_t prepareForRecorder(std::uint8_t* buffer, std::size_t validSize) {
  const std::scoped_lock lock(kernelNames->mutex);
  std::size_t count = 0;
  CUpti_Activity* record = nullptr;
  CUptiResult status = cupti.cuptiActivityGetNextRecord(buffer, validSize, &record);
  while (status == CUPTI_SUCCESS) {
    CUpti_Activity* current = record;
    status = cupti.cuptiActivityGetNextRecord(buffer, validSize, &record);
    const auto kind = static_cast<std::size_t>(current->kind);
    if (kind < wire::kRecordKinds && (status == CUPTI_SUCCESS || status == CUPTI_ERROR_MAX_LIMIT_REACHED)) {
      const auto* next = status == CUPTI_SUCCESS ? reinterpret_cast<std::uint8_t*>(record) : buffer + validSize;
      const auto size = static_cast<std::uint32_t>(next - reinterpret_cast<std::uint8_t*>(current));
      // CUPTI may step over a record that it gave up on, which would make this one look larger.
      const std::uint32_t known = activity->recordSizes[kind].load(std::memory_order_relaxed);
      if (known == 0 || size < known) activity->recordSizes[kind] = size;
    }
    publishStrings(*current);
    ++count;
  }
  return count;
}

void CUPTIAPI acceptBuffer(CUcontext context, std::uint32_t stream, std::uint8_t* buffer, std::size_t /*size*/,
                           std::size_t validSize) {
  if (buffer == nullptr) return;
  std::size_t dropped = 0;
  if (cupti.cuptiActivityGetNumDroppedRecords(context, stream, &dropped) != CUPTI_SUCCESS) {
    wire::send(wire::Warning(), "CUPTI could not say whether it dropped records, so some may be missing.");
  }
  measureCuptiClock();
  const std::size_t count = prepareForRecorder(buffer, validSize);
  const std::uintptr_t offset =
      reinterpret_cast<std::uintptr_t>(buffer) - reinterpret_cast<std::uintptr_t>(activity->buffers);
  if (offset < sizeof activity->buffers) {
    activity->validBytes[offset / wire::kBufferSize] = static_cast<std::uint32_t>(validSize);
    activity->states[offset / wire::kBufferSize] = BufferState::Full;
  } else {
    dropped += count;
    delete[] buffer;
  }
  if (dropped > 0) wire::send(wire::Dropped{dropped});
}

void* flushNowAndThen(void* /*unused*/) {
  constexpr timespec kTick{0, 25'000'000};
  constexpr int kTicksPerFlush = 10;
  pthread_setname_np(pthread_self(), "kernlane");
  std::uint32_t served = 0;
  for (int tick = 1; !exiting; ++tick) {
    // The C library's sleeps would be recorded as the program's.
    cpu::systemCall(SYS_nanosleep, wire::asWord(&kTick));
    if (cuptiIsRunning()) measureCuptiClock();
    onClockTick();
    sendGpuSamples();
    const std::uint32_t requested = activity->flushesRequested;
    if (tick % kTicksPerFlush != 0 && requested == served) continue;
    flushCompleteRecords();
    sendInstructionSamples();
    served = requested;
  }
  return nullptr;
}

/// Does not wait for the GPU, which a persistent kernel would make for ever, and does not finalise CUPTI,
/// which races with the program's other threads.
void flushAtExit() {
  if (!cuptiIsRunning()) return;
  const std::scoped_lock lock(flushing);
  exiting = true;
  cupti.cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
}

void setFlag(CUpti_ActivityAttribute attribute) {
  std::uint8_t on = 1;
  std::size_t size = sizeof on;
  cupti.cuptiActivitySetAttribute(attribute, &size, &on);
}

}  // namespace

void flushCompleteRecords() {
  if (!cuptiIsRunning()) return;
  const std::scoped_lock lock(flushing);
  if (!exiting) cupti.cuptiActivityFlushAll(0);
}

CUptiResult startActivityBuffers(wire::Activity& shared) {
  activity = &shared;
  activity->cuptiVersion = cupti.version;
  kernelNames = new KernelNames;
  measureCuptiClock();
  setFlag(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER);
  const CUptiResult result = cupti.cuptiActivityRegisterCallbacks(provideBuffer, acceptBuffer);
  if (result != CUPTI_SUCCESS) return result;
  std::atexit(flushAtExit);

  // The program's signals are for its own threads.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_t flusher{};
  if (pthread_create(&flusher, nullptr, flushNowAndThen, nullptr) == 0) pthread_detach(flusher);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return CUPTI_SUCCESS;
}

}  // namespace kernlane::inject
