#include "collector/inject/kernel_counters.h"

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <mutex>
#include <utility>

#include "collector/inject/counter_session.h"
#include "collector/inject/cupti_library.h"
#include "collector/wire/channel.h"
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
  std::map<std::string, long> launchesSeen;
  std::map<std::uint32_t, CounterSession> sessions;  ///< By context.
  CounterSession* measuring = nullptr;
  int capturesOpen = 0;  ///< A kernel that is being captured into a graph does not run, and measuring it is an error.
  bool failed = false;

  bool wants(const std::string& kernel) {
    // Replaying a kernel that waits for another process would hang both.
    if (failed || capturesOpen > 0 || kernel.find("nccl") != std::string::npos) return false;
    return demangle(kernel).find(filter) != std::string::npos && launchesSeen[kernel]++ < launchesEach;
  }
};

void onLaunch(Counting& state, const CUpti_CallbackData& call) {
  const std::string kernel = call.symbolName != nullptr ? call.symbolName : "";
  if (call.callbackSite == CUPTI_API_ENTER) {
    if (!state.wants(kernel)) return;
    CounterSession& session =
        state.sessions.try_emplace(call.contextUid, call.context, wire::setting(wire::kCountersVariable)).first->second;
    session.start();
    state.measuring = &session;
  } else if (CounterSession* session = std::exchange(state.measuring, nullptr)) {
    for (const auto& [counter, value] : session->stop()) wire::send(wire::Counter{value}, kernel, counter);
  }
}

void onCall(Counting& state, CUpti_CallbackId id, const CUpti_CallbackData& call) {
  const auto isOneOf = [id](const auto& ids) { return std::ranges::count(ids, id) > 0; };
  if (isOneOf(kLaunches)) return onLaunch(state, call);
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

bool countersAreWanted() { return !wire::setting(wire::kCountersVariable).empty(); }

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
