#include "collector/inject/counter_session.h"

#include <cupti_target.h>
#include <dlfcn.h>

#include <sstream>
#include <stdexcept>

#include "collector/inject/cupti_library.h"

namespace kernlane::inject {
namespace {

void check(CUptiResult result, const char* function) {
  if (result == CUPTI_SUCCESS) return;
  const char* advice = result == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES
                           ? "Run as root, or have an administrator set NVreg_RestrictProfilingToAdminUsers=0."
                       : result == CUPTI_ERROR_HARDWARE_BUSY
                           ? "Another tool is using the counters: pause DCGM, or wait for the other profiler."
                           : "Counters need Turing or later, and CUPTI 12.6 or later with libnvperf_host.so beside it, "
                             "as in the CUDA toolkit.";
  throw std::runtime_error(std::string("Hardware counters could not be read (") + function + ": " +
                           cupti.describe(result) + "). " + advice);
}

/// Every function of this API takes one struct that begins with its own size.
template <class Parameters>
CUptiResult call(const char* function, Parameters& parameters, std::size_t size) {
  parameters.structSize = size;
  const auto found = reinterpret_cast<CUptiResult (*)(Parameters*)>(dlsym(cupti.library, function));
  return found != nullptr ? found(&parameters) : CUPTI_ERROR_NOT_SUPPORTED;
}

#define KERNLANE_CALL(function, type, ...)                                    \
  [&] {                                                                       \
    type##_Params parameters{__VA_ARGS__};                                    \
    check(call(#function, parameters, type##_Params_STRUCT_SIZE), #function); \
    return parameters;                                                        \
  }()

/// CUPTI opens these by bare name, and the program's library path may not lead to them.
void loadCounterLibraries() {
  const std::string folder = cuptiFolder();
  for (const char* name : {"libnvperf_host.so", "libnvperf_target.so"}) dlopen((folder + name).c_str(), RTLD_NOW);
}

int deviceOf(CUcontext context) {
  std::uint32_t device = 0;
  check(cupti.cuptiGetDeviceId(context, &device), "cuptiGetDeviceId");
  return static_cast<int>(device);
}

}  // namespace

CounterSession::CounterSession(CUcontext context, const std::string& counters) {
  loadCounterLibraries();
  KERNLANE_CALL(cuptiProfilerInitialize, CUpti_Profiler_Initialize);
  configure(context, counters);
  profiler_ = KERNLANE_CALL(cuptiRangeProfilerEnable, CUpti_RangeProfiler_Enable, .ctx = context).pRangeProfilerObject;
  data_.resize(KERNLANE_CALL(cuptiRangeProfilerGetCounterDataSize, CUpti_RangeProfiler_GetCounterDataSize,
                             .pRangeProfilerObject = profiler_, .pMetricNames = namePointers_.data(),
                             .numMetrics = names_.size(), .maxNumOfRanges = 1, .maxNumRangeTreeNodes = 1)
                   .counterDataSize);
}

void CounterSession::configure(CUcontext context, const std::string& counters) {
  const char* chip = KERNLANE_CALL(cuptiDeviceGetChipName, CUpti_Device_GetChipName,
                                   .deviceIndex = static_cast<std::size_t>(deviceOf(context)))
                         .pChipName;
  std::vector<std::uint8_t> available(
      KERNLANE_CALL(cuptiProfilerGetCounterAvailability, CUpti_Profiler_GetCounterAvailability, .ctx = context)
          .counterAvailabilityImageSize);
  KERNLANE_CALL(cuptiProfilerGetCounterAvailability, CUpti_Profiler_GetCounterAvailability, .ctx = context,
                .counterAvailabilityImageSize = available.size(), .pCounterAvailabilityImage = available.data());
  const auto renewHost = [&] {
    if (host_ != nullptr)
      KERNLANE_CALL(cuptiProfilerHostDeinitialize, CUpti_Profiler_Host_Deinitialize, .pHostObject = host_);
    host_ = KERNLANE_CALL(cuptiProfilerHostInitialize, CUpti_Profiler_Host_Initialize,
                          .profilerType = CUPTI_PROFILER_TYPE_RANGE_PROFILER, .pChipName = chip,
                          .pCounterAvailabilityImage = available.data())
                .pHostObject;
  };
  renewHost();
  std::istringstream list(counters);
  for (std::string entry; std::getline(list, entry, ',');) {
    const char* name = entry.c_str() + (entry[0] == '?' ? 1 : 0);
    CUpti_Profiler_Host_ConfigAddMetrics_Params added{.pHostObject = host_, .ppMetricNames = &name, .numMetrics = 1};
    if (call("cuptiProfilerHostConfigAddMetrics", added, CUpti_Profiler_Host_ConfigAddMetrics_Params_STRUCT_SIZE) ==
        CUPTI_SUCCESS) {
      names_.emplace_back(name);
    } else if (entry[0] == '?') {
      renewHost();  // after one refusal it refuses everything
    } else {
      throw std::runtime_error(std::string("This GPU (") + chip + ") has no counter " + name +
                               ": 'ncu --query-metrics' lists its own.");
    }
  }
  for (const std::string& name : names_) namePointers_.push_back(name.c_str());
  renewHost();
  KERNLANE_CALL(cuptiProfilerHostConfigAddMetrics, CUpti_Profiler_Host_ConfigAddMetrics, .pHostObject = host_,
                .ppMetricNames = namePointers_.data(), .numMetrics = names_.size());
  configuration_.resize(
      KERNLANE_CALL(cuptiProfilerHostGetConfigImageSize, CUpti_Profiler_Host_GetConfigImageSize, .pHostObject = host_)
          .configImageSize);
  KERNLANE_CALL(cuptiProfilerHostGetConfigImage, CUpti_Profiler_Host_GetConfigImage, .pHostObject = host_,
                .configImageSize = configuration_.size(), .pConfigImage = configuration_.data());
}

void CounterSession::start() {
  KERNLANE_CALL(cuptiRangeProfilerCounterDataImageInitialize, CUpti_RangeProfiler_CounterDataImage_Initialize,
                .pRangeProfilerObject = profiler_, .counterDataSize = data_.size(), .pCounterData = data_.data());
  KERNLANE_CALL(cuptiRangeProfilerSetConfig, CUpti_RangeProfiler_SetConfig, .pRangeProfilerObject = profiler_,
                .configSize = configuration_.size(), .pConfig = configuration_.data(),
                .counterDataImageSize = data_.size(), .pCounterDataImage = data_.data(), .range = CUPTI_AutoRange,
                .replayMode = CUPTI_KernelReplay, .maxRangesPerPass = 1, .numNestingLevels = 1, .minNestingLevel = 1,
                .targetNestingLevel = 1);
  KERNLANE_CALL(cuptiRangeProfilerStart, CUpti_RangeProfiler_Start, .pRangeProfilerObject = profiler_);
}

std::vector<std::pair<std::string, double>> CounterSession::stop() {
  KERNLANE_CALL(cuptiRangeProfilerStop, CUpti_RangeProfiler_Stop, .pRangeProfilerObject = profiler_);
  KERNLANE_CALL(cuptiRangeProfilerDecodeData, CUpti_RangeProfiler_DecodeData, .pRangeProfilerObject = profiler_);
  if (KERNLANE_CALL(cuptiRangeProfilerGetCounterDataInfo, CUpti_RangeProfiler_GetCounterDataInfo,
                    .pCounterDataImage = data_.data(), .counterDataImageSize = data_.size())
          .numTotalRanges == 0) {
    return {};
  }
  std::vector<double> values(names_.size());
  KERNLANE_CALL(cuptiProfilerHostEvaluateToGpuValues, CUpti_Profiler_Host_EvaluateToGpuValues, .pHostObject = host_,
                .pCounterDataImage = data_.data(), .counterDataImageSize = data_.size(),
                .ppMetricNames = namePointers_.data(), .numMetrics = names_.size(), .pMetricValues = values.data());
  std::vector<std::pair<std::string, double>> named;
  named.reserve(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) named.emplace_back(names_[i], values[i]);
  return named;
}

}  // namespace kernlane::inject
