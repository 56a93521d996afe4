#pragma once

#include <time.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string>

#include "collector/shared/wire/clock.h"
#include "collector/shared/wire/messages.h"

/// What a traced process and its recorder share. The process makes one memory segment, passes it over a socket, and
/// closes both descriptors: it then holds nothing that it could close by mistake or block on, and all that it has
/// written outlives it. Both ends come from one build, so nothing here is a stored format.
namespace kernlane::wire {

/// The path of the recorder's socket. An abstract socket of the same name serves processes that have other files.
constexpr const char* kSocketVariable = "KERNLANE_SOCKET";
constexpr const char* kClockVariable = "KERNLANE_CLOCK";  ///< What the job's clock adds to the kernel's monotonic one.
constexpr const char* kCollectorVariable = "KERNLANE_COLLECTOR_PATH";
constexpr const char* kApiVariable = "KERNLANE_API";          ///< all, none, runtime, driver; else the default filter.
constexpr const char* kCaptureVariable = "KERNLANE_CAPTURE";  ///< "profiler", or "nvtx:" and a range's name.
constexpr const char* kWindowVariable = "KERNLANE_WINDOW";    ///< When capture begins and ends: two times.
constexpr const char* kExtrasVariable = "KERNLANE_EXTRAS";    ///< Words such as "power" and "stacks".
constexpr const char* kLineBufferVariable = "KERNLANE_LINE_BUFFERED";
constexpr const char* kCuptiVariable = "KERNLANE_CUPTI";  ///< The user's choice of libcupti.

constexpr const char* kSamplingVariable = "KERNLANE_SAMPLING";  ///< The period of sampling timers in nanoseconds, or 0.
constexpr const char* kGpuSamplingVariable = "KERNLANE_GPU_SAMPLING";  ///< If set, the period in nanoseconds.
constexpr const char* kCountersVariable = "KERNLANE_COUNTERS";  ///< If set, these are read and nothing is traced.
/// If set, nothing is traced, and instructions are counted in the kernels whose names have these hashes.
constexpr const char* kHotKernelsVariable = "KERNLANE_HOT_KERNELS";
constexpr const char* kKernelsVariable = "KERNLANE_KERNELS";    ///< What the name of a kernel to measure holds.
constexpr const char* kLaunchesVariable = "KERNLANE_LAUNCHES";  ///< How many launches of each to measure.

/// Empty if it is not set.
inline std::string setting(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr ? value : "";
}

/// Multiplying by this spreads nearby numbers over the high bits.
constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15U;

/// Adds a value to a hash that stands for a stack.
constexpr std::uint64_t mix(std::uint64_t hash, std::uint64_t value) {
  hash = (hash ^ value) * kGoldenRatio;
  return hash ^ hash >> 32;
}

/// A word for kHotKernelsVariable. Whole names could outgrow the environment.
inline std::string hotKernelWord(std::string_view kernel) {
  return " " + std::to_string(std::hash<std::string_view>()(kernel)) + " ";
}

/// Sent with the segment's descriptor.
struct Hello {
  std::uint64_t image = 0;  ///< The same for both of our libraries in a process; changes on exec.
  std::uint32_t pid = 0;    ///< As the process knows it.
  std::int32_t rank = -1;
  std::int32_t ranksInJob = 0;
  char name[64] = {};
};

/// Precedes a message's struct and its two texts. The whole is padded to a multiple of 8 bytes.
struct Envelope {
  static constexpr std::uint32_t kComplete = 1;

  std::uint32_t size = 0;  ///< Of the whole, with kComplete once all of it is written.
  std::uint32_t type = 0;  ///< Its position in AnyMessage.
  std::uint32_t tid = 0;
  std::uint32_t textSize = 0;
  std::uint32_t detailSize = 0;
  std::uint32_t unused = 0;
  std::int64_t time = 0;
};

constexpr std::size_t kMaxText = 128 << 10;
constexpr std::size_t kRingSize = 8 << 20;

/// What a thread is waiting in just now, so that the recorder can read its stack, and knows of it if it never returns.
struct alignas(cpu::kCacheLineSize) OpenWait {
  std::atomic<std::uint32_t> tid;   ///< Of the thread that has taken this slot.
  std::atomic<std::int64_t> began;  ///< 0 between waits. It is written after the rest.
  struct Facts {
    Object object;
    std::uint64_t site;
    std::uint64_t holderAt;  ///< The address at which a lock keeps its holder's tid; 0 for none.
    cpu::SavedRegisters registers;
    char call[32];
    MpiPart part;  ///< For a wait for other ranks.
  } facts;
};

/// The CUDA call that a thread is in just now, so that it is known if it never returns.
struct alignas(cpu::kCacheLineSize) OpenCall {
  std::atomic<std::uint32_t> tid;   ///< Of the thread that has taken this slot.
  std::atomic<std::int64_t> began;  ///< 0 between calls. It is written after the rest.
  Call call;

  /// From any thread. Nothing unless a call that began since then is under way; with 0, nothing.
  std::optional<Call> readIfSince(std::int64_t since) const {
    const std::int64_t before = began;
    const Call copy = call;
    std::atomic_thread_fence(std::memory_order_acquire);
    return since != 0 && before >= since && began == before ? std::optional(copy) : std::nullopt;
  }
};

/// A thread keeps its slots until it ends. Threads that find none are counted.
constexpr std::size_t kWaitSlots = 16384;
constexpr std::size_t kCallSlots = 4096;

enum class RecorderState : std::uint32_t { Unknown, Paused, Recording };

/// Our own messages. A thread takes room by advancing `taken`, and marks its message complete when it has written it,
/// so there is no lock, and a signal handler may send too. The recorder alone reads, and zeroes what it has read.
struct Ring {
  alignas(cpu::kCacheLineSize) std::atomic<std::uint64_t> taken;
  alignas(cpu::kCacheLineSize) std::atomic<std::uint64_t> read;
  std::atomic<std::uint64_t> dropped;
  std::atomic<std::int64_t> recorderSeenAt;
  std::atomic<RecorderState> recorderState;  ///< CUPTI is made to follow it.
  std::atomic<std::uint32_t> threadsWithoutSlot;
  std::atomic<std::uint32_t> openWaitsEverUsed;
  std::atomic<std::uint32_t> openCallsEverUsed;
  alignas(cpu::kCacheLineSize) std::atomic<std::int64_t> callsSince;  ///< When capture began; 0 while it is off.
  /// When this changes, the recorder may forget the sites that it knows, so each must be announced again.
  std::atomic<std::uint32_t> siteEpoch;
  OpenWait openWaits[kWaitSlots];
  OpenCall openCalls[kCallSlots];
  alignas(cpu::kPageSize) std::byte bytes[kRingSize];

  std::atomic_ref<std::uint32_t> sizeAt(std::uint64_t position) {
    return std::atomic_ref(*reinterpret_cast<std::uint32_t*>(bytes + position % kRingSize / 8 * 8));
  }
};

/// CUPTI writes its records straight into these buffers. The process takes a Free one and marks it Filling, then
/// Full; the recorder decodes it, zeroes it and frees it. It also reads Filling ones, which is how it keeps the
/// records of a process that dies.
enum class BufferState : std::uint32_t { Free, Filling, Full };

constexpr std::size_t kBufferSize = 512 << 10;
constexpr std::size_t kBufferCount = 4096;  // CUPTI holds one for each thread. Untouched ones take no memory.
constexpr std::size_t kRecordKinds = 128;

/// In a Full buffer, a kernel's name pointer has been replaced by this bit and a KernelName number.
constexpr std::uint64_t kNumberedName = std::uint64_t{1} << 63;

struct Activity {
  std::atomic<std::uint32_t> cuptiVersion;
  std::atomic<std::uint32_t> buffersEverUsed;
  std::atomic<std::uint32_t> flushesRequested;

  std::atomic<std::uint32_t> recordSizes[kRecordKinds];  ///< As CUPTI has been seen to write them; else 0.
  std::atomic<BufferState> states[kBufferCount];
  std::atomic<std::uint32_t> validBytes[kBufferCount];
  alignas(cpu::kPageSize) std::byte buffers[kBufferCount][kBufferSize];
};

struct StackSample {
  std::uint32_t tid;
  std::uint32_t stackSize;
  std::int64_t time;
  std::int64_t weight;  ///< The CPU time that it stands for.
  cpu::Registers registers;
  std::byte stack[32 << 10];  ///< From the stack pointer up.
};

constexpr std::size_t kSampleSlots = 256;

/// Filled by signal handlers, which take the slots in turn.
struct Samples {
  std::atomic<std::uint64_t> taken;
  std::atomic<std::uint32_t> dropped;
  std::atomic<BufferState> states[kSampleSlots];
  StackSample slots[kSampleSlots];
};

/// Activity and Samples have segments of their own, made only by a process that starts CUDA, or is sampled by timers.
enum class SegmentKind : std::uint32_t { Ring, Activity, Samples, None };

constexpr const char* kSegmentName = "kernlane";

/// Why a process has no segment to offer.
enum class Obstacle : std::uint32_t { NoResources, FileSizeLimit, WithoutGlibc };

struct Offer {
  Hello hello;
  SegmentKind kind{};
  Obstacle obstacle{};
};

}  // namespace kernlane::wire
