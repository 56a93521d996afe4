// An OpenMP runtime that has OMPT loads this library through OMP_TOOL_LIBRARIES, unless the program has a tool of its
// own. The numbers and signatures are those of the OpenMP specification, 5.0 and later.

#include <array>
#include <atomic>
#include <cstdint>
#include <utility>
#include <vector>

#include "collector/in_process/base/channel.h"
#include "collector/in_process/cupti/capture.h"
#include "collector/in_process/memory/per_thread.h"

namespace kernlane::inject {
namespace {

enum Callback : std::uint8_t { kParallelBegin = 3, kParallelEnd = 4, kImplicitTask = 7, kSyncRegionWait = 16 };
enum Endpoint : std::uint8_t { kBegin = 1, kEnd };
enum Wait : std::uint8_t { kOldImplicitBarrier = 2, kTaskWait = 5, kTaskGroup, kReduction, kJoinBarrier = 9 };
constexpr int kInitialTask = 1;

/// What the runtime keeps for us with each region and task.
using Data = std::uint64_t;

/// The regions that a thread has begun, or has a share in.
struct Span {
  std::int64_t began = 0;
  std::uint64_t site = 0;
};
struct Spans {
  std::vector<Span> open;

  void push(std::uint64_t site) { open.push_back({wire::now(), site}); }
  /// The innermost is sent only once.
  void send(const char* name) {
    if (open.empty()) return;
    const std::int64_t began = std::exchange(open.back().began, 0);
    if (began != 0 && isCapturing()) wire::send(wire::OpenMpSpan{began, open.back().site}, name);
  }
  void pop(const char* name) {
    send(name);
    if (!open.empty()) open.pop_back();
  }
};

Spans& spans() { return perThread<Spans>(); }

std::uint64_t siteAt(const void* returnAddress) {
  static constinit std::array<std::atomic<std::uint64_t>, 256> told{};
  const auto address = reinterpret_cast<std::uint64_t>(returnAddress);
  const std::uint64_t inEpoch = wire::mix(wire::siteEpoch(), address);
  if (address != 0 && told[wire::mix(0, address) % told.size()].exchange(inEpoch) != inEpoch)
    wire::send(wire::CallSite{address}, {reinterpret_cast<const char*>(&address), sizeof address});
  return address;
}

void onParallelBegin(Data*, const void*, Data* region, unsigned, int, const void* returnAddress) {
  spans().push(*region = siteAt(returnAddress));
}

void onParallelEnd(Data*, Data*, int, const void*) { spans().pop("omp parallel"); }

void onImplicitTask(int endpoint, const Data* region, Data*, unsigned, unsigned, int flags) {
  if ((flags & kInitialTask) != 0) return;
  if (endpoint == kBegin) return spans().push(region != nullptr ? *region : 0);
  spans().pop("omp work");
}

/// A worker hears that a region's last barrier is over only as the next region begins, so its share ends as it arrives.
void onWait(int kind, int endpoint, Data*, Data*, const void* returnAddress) {
  const bool isLast = kind == kJoinBarrier || kind == kOldImplicitBarrier;
  if (isLast && endpoint == kBegin) spans().send("omp work");
  if (isLast) return;
  if (endpoint == kBegin) return spans().push(siteAt(returnAddress));
  spans().pop(kind == kTaskWait || kind == kTaskGroup ? "omp taskwait"
              : kind == kReduction                    ? "omp reduction"
                                                      : "omp barrier");
}

int initialise(void* (*lookUp)(const char*), int /*device*/, Data* /*tool*/) {
  auto* set = reinterpret_cast<int (*)(int, void*)>(lookUp("ompt_set_callback"));
  if (set == nullptr) return 0;
  set(kParallelBegin, reinterpret_cast<void*>(onParallelBegin));
  set(kParallelEnd, reinterpret_cast<void*>(onParallelEnd));
  set(kImplicitTask, reinterpret_cast<void*>(onImplicitTask));
  set(kSyncRegionWait, reinterpret_cast<void*>(onWait));
  return 1;
}

struct Tool {
  decltype(&initialise) start = initialise;
  void (*finish)(Data*) = [](Data*) {};
  Data data = 0;
};

}  // namespace
}  // namespace kernlane::inject

extern "C" void* ompt_start_tool(unsigned /*version*/, const char* /*runtime*/) {
  static constinit kernlane::inject::Tool tool;
  return &tool;
}
