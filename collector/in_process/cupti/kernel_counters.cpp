#include "collector/in_process/cupti/kernel_counters.h"

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <mutex>
#include <utility>

#include "collector/in_process/base/channel.h"
#include "collector/in_process/cupti/cupti_library.h"
#include "collector/in_process/cupti/launch_meter.h"
#include "model/records/demangle.h"

namespace kernlane::inject {
namespace {

constexpr std::array kLaunches{CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel,
                               CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz,
                               CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx,
                               CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz,
                               CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel,
                               CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel_ptsz};

constexpr std::array kCaptureBegins{
    CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2, CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2_ptsz,
    CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCaptureToGraph, CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCaptureToGraph_ptsz};
constexpr std::array kCaptureEnds{CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture,
                                  CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture_ptsz};
/// Watched only so that they wait for a measurement to end.
constexpr std::array kGraphLaunches{CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch, CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch_ptsz};

struct Counting {
  /// Held from a launch's start to its end, so that no other thread's kernel gets into the measurement.
  std::mutex launching;
  std::string filter = wire::setting(wire::kKernelsVariable);
  long launchesEach = std::strtol(wire::setting(wire::kLaunchesVariable).c_str(), nullptr, 10);
  std::string hotKernels = wire::setting(wire::kHotKernelsVariable);
  std::map<std::pair<std::string, CUfunction>, long> launchesSeen;
  std::map<std::uint32_t, std::unique_ptr<LaunchMeter>> meters;  ///< By context.
  LaunchMeter* measuring = nullptr;
  int capturesOpen = 0;  ///< A kernel that is being captured into a graph does not run, and measuring it is an error.
  bool failed = false;

  bool wants(const std::string& kernel, CUfunction function) {
    // Replaying a kernel that waits for another process would hang both.
    if (failed || capturesOpen > 0 || kernel.find("nccl") != std::string::npos) return false;
    // Counters are kept by name, but instructions for each of the kernels that share one.
    if (!hotKernels.empty())
      return hotKernels.find(wire::hotKernelWord(kernel)) != std::string::npos &&
             launchesSeen[{kernel, function}]++ < launchesEach;
    return demangleCpp(kernel).find(filter) != std::string::npos && launchesSeen[{kernel, nullptr}]++ < launchesEach;
  }
};

CUfunction functionOf(CUpti_CallbackId id, const CUpti_CallbackData& call) {
  if (id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx || id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz)
    return static_cast<const cuLaunchKernelEx_params*>(call.functionParams)->f;
  return static_cast<const cuLaunchKernel_params*>(call.functionParams)->f;  // the others begin alike
}

void onLaunch(Counting& state, CUpti_CallbackId id, const CUpti_CallbackData& call) {
  const std::string kernel = call.symbolName != nullptr ? call.symbolName : "";
  if (call.callbackSite == CUPTI_API_ENTER) {
    if (!state.wants(kernel, functionOf(id, call))) return;
    std::unique_ptr<LaunchMeter>& meter = state.meters[call.contextUid];
    if (!meter)
      meter = state.hotKernels.empty() ? counterMeter(call.context, wire::setting(wire::kCountersVariable))
                                       : instructionMeter(call.context);
    meter->start();
    state.measuring = meter.get();
  } else if (LaunchMeter* meter = std::exchange(state.measuring, nullptr)) {
    meter->stop(kernel);
  }
}

void onCall(Counting& state, CUpti_CallbackId id, const CUpti_CallbackData& call) {
  const auto isOneOf = [id](const auto& ids) { return std::ranges::count(ids, id) > 0; };
  if (isOneOf(kLaunches)) return onLaunch(state, id, call);
  if (call.callbackSite != CUPTI_API_EXIT) return;
  if (isOneOf(kCaptureBegins) && *static_cast<const CUresult*>(call.functionReturnValue) == CUDA_SUCCESS)
    ++state.capturesOpen;
  if (isOneOf(kCaptureEnds) && state.capturesOpen > 0) --state.capturesOpen;
}

void CUPTIAPI onCallback(void* counting, CUpti_CallbackDomain /*domain*/, CUpti_CallbackId id, const void* data) {
  if (!cuptiIsRunning()) return;
  auto& state = *static_cast<Counting*>(counting);
  const auto& call = *static_cast<const CUpti_CallbackData*>(data);
  if (call.callbackSite == CUPTI_API_ENTER) state.launching.lock();
  try {
    onCall(state, id, call);
  } catch (const std::exception& error) {
    state.failed = true;
    wire::send(wire::Failure(), error.what());
  }
  if (call.callbackSite == CUPTI_API_EXIT) state.launching.unlock();
}

}  // namespace

bool countersAreWanted() {
  return !wire::setting(wire::kCountersVariable).empty() || !wire::setting(wire::kHotKernelsVariable).empty();
}

void startCounting() {
  CUpti_SubscriberHandle subscriber = nullptr;
  if (const CUptiResult result = cupti.cuptiSubscribe(&subscriber, onCallback, new Counting); result != CUPTI_SUCCESS) {
    return wire::send(wire::Failure(), std::string("CUPTI would not start (") + cupti.describe(result) + ").");
  }
  setCuptiRunning(true);
  const auto watch = [&](const auto& ids) {
    for (const auto id : ids) cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
  };
  watch(kLaunches);
  watch(kCaptureBegins);
  watch(kCaptureEnds);
  watch(kGraphLaunches);
}

}  // namespace kernlane::inject
