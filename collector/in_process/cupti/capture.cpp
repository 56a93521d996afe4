#include "collector/in_process/cupti/capture.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <mutex>
#include <string>
#include <vector>

#include "collector/in_process/base/channel.h"
#include "collector/in_process/base/settings.h"
#include "collector/in_process/cupti/calls.h"
#include "collector/in_process/cupti/cupti_library.h"
#include "collector/in_process/cupti/gpu_sampling.h"

namespace kernlane::inject {
namespace {

constexpr std::string_view kRangeTrigger = "nvtx:";
constexpr int kMaxRangesMentioned = 1000;

using wire::setting;

struct Capture {
  const std::string trigger = setting(wire::kCaptureVariable);
  const bool startsPaused = wire::wantsExtra("paused");
  std::int64_t from = 0;
  std::int64_t until = INT64_MAX;
  std::atomic<int> triggersOpen = trigger.empty() ? 1 : 0;

  std::mutex switching;
  bool cuptiReady = false;
  bool kindsEnabled = false;
  std::atomic<int> rangesMentioned = 0;

  Capture() {
    const std::string window = setting(wire::kWindowVariable);
    if (window.empty()) return;
    char* rest = nullptr;
    from = std::strtoll(window.c_str(), &rest, 10);
    until = std::strtoll(rest, nullptr, 10);
  }

  bool isOpen() const {
    if (triggersOpen <= 0 || (startsPaused && !wire::isToldToRecord())) return false;
    if (from == 0) return true;
    const std::int64_t time = wire::now();
    return time >= from && time < until;
  }
};

Capture& capture() {
  static Capture& instance = *new Capture;
  return instance;
}

constexpr std::array kWindowedKinds{CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                                    CUPTI_ACTIVITY_KIND_MEMCPY2,           CUPTI_ACTIVITY_KIND_MEMSET,
                                    CUPTI_ACTIVITY_KIND_OVERHEAD,          CUPTI_ACTIVITY_KIND_MEMORY2};

void enable(CUpti_ActivityKind kind) {
  const CUptiResult result = cupti.cuptiActivityEnable(kind);
  if (result == CUPTI_SUCCESS) return;
  const std::string why = std::string(" (") + cupti.describe(result) + ").";
  if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
    return wire::send(wire::Failure(), "CUPTI cannot trace kernels here" + why);
  wire::send(wire::Warning(), "CUPTI refused activity kind " + std::to_string(kind) + why);
}

/// Brings CUPTI into line with the windows.
void follow() {
  Capture& state = capture();
  if (!cuptiIsRunning()) return;
  const std::scoped_lock lock(state.switching);
  const bool open = state.isOpen() && wire::sharedRing()->recorderState != wire::RecorderState::Paused;
  if (!state.cuptiReady || open == state.kindsEnabled) return;
  state.kindsEnabled = open;
  noteCaptureSwitch();
  if (open) {
    switchCalls(true);
    std::ranges::for_each(kWindowedKinds, enable);
    wire::send(wire::CaptureBegin());
  } else {
    std::ranges::for_each(kWindowedKinds, cupti.cuptiActivityDisable);
    switchCalls(false);
    wire::send(wire::CaptureEnd());
  }
}

}  // namespace

void beginTracing() {
  for (const auto kind : {CUPTI_ACTIVITY_KIND_DEVICE, CUPTI_ACTIVITY_KIND_CONTEXT, CUPTI_ACTIVITY_KIND_STREAM}) {
    enable(kind);
  }
  {
    const std::scoped_lock lock(capture().switching);
    capture().cuptiReady = true;
  }
  follow();
}

bool isCapturing() { return capture().isOpen(); }

void onProfilerCall(bool start) {
  if (capture().trigger != "profiler") return;
  capture().triggersOpen = start ? 1 : 0;
  if (start) wire::send(wire::CaptureBegin());
  follow();
}

void onClockTick() {
  follow();
  if (!cuptiIsRunning()) return;
  const std::scoped_lock lock(capture().switching);
  if (capture().cuptiReady && !capture().kindsEnabled) tryToEndCallbacks();
}

bool onRangeBegin(std::string_view name) {
  const std::string_view trigger = capture().trigger;
  if (!trigger.starts_with(kRangeTrigger)) return false;
  if (trigger.substr(kRangeTrigger.size()) != name) {
    // If the name was misspelt, the user will want to know what the program's ranges are called.
    if (capture().rangesMentioned < kMaxRangesMentioned) {
      ++capture().rangesMentioned;
      wire::send(wire::OtherRange(), name.substr(0, 100));
    }
    return false;
  }
  ++capture().triggersOpen;
  wire::send(wire::CaptureBegin());
  follow();
  return true;
}

void onTriggerRangeEnd() {
  if (--capture().triggersOpen == 0 && !cuptiIsRunning()) wire::send(wire::CaptureEnd());
  follow();
}

void onDriverReady() {
  if (wire::wantsExtra("power")) enable(CUPTI_ACTIVITY_KIND_ENVIRONMENT);
  if (!wire::wantsExtra("unified")) return;
  std::vector<CUpti_ActivityUnifiedMemoryCounterConfig> counters;
  for (const auto kind : {CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD,
                          CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH,
                          CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_CPU_PAGE_FAULT_COUNT,
                          CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_GPU_PAGE_FAULT}) {
    counters.push_back({CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_ALL_DEVICES, kind, 0, 1});
  }
  const auto configure = cupti.cuptiActivityConfigureUnifiedMemoryCounter;
  const CUptiResult result =
      configure != nullptr ? configure(counters.data(), counters.size()) : CUPTI_ERROR_NOT_SUPPORTED;
  if (result == CUPTI_SUCCESS) {
    enable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER);
  } else {
    wire::send(wire::Warning(), std::string("Unified memory cannot be traced here (") + cupti.describe(result) + ").");
  }
}

}  // namespace kernlane::inject
