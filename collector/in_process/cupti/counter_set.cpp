#include "collector/in_process/cupti/counter_set.h"

#include <cupti_profiler_target.h>
#include <cupti_target.h>

#include <sstream>
#include <stdexcept>

namespace kernlane::inject {

void checkProfiler(CUptiResult result, const char* function) {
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

std::string startProfiler(std::size_t device) {
  // CUPTI opens these by bare name, and the program's library path may not lead to them.
  const std::string folder = cuptiFolder();
  for (const char* name : {"libnvperf_host.so", "libnvperf_target.so"}) dlopen((folder + name).c_str(), RTLD_NOW);
  KERNLANE_CALL(cuptiProfilerInitialize, CUpti_Profiler_Initialize);
  return KERNLANE_CALL(cuptiDeviceGetChipName, CUpti_Device_GetChipName, .deviceIndex = device).pChipName;
}

std::size_t deviceOf(CUcontext context) {
  std::uint32_t device = 0;
  checkProfiler(cupti.cuptiGetDeviceId(context, &device), "cuptiGetDeviceId");
  return device;
}

CounterSet::CounterSet(CUpti_ProfilerType type, const std::string& chip, std::span<const std::uint8_t> available,
                       const std::string& counters) {
  const auto renewHost = [&] {
    if (host_ != nullptr)
      KERNLANE_CALL(cuptiProfilerHostDeinitialize, CUpti_Profiler_Host_Deinitialize, .pHostObject = host_);
    host_ = KERNLANE_CALL(cuptiProfilerHostInitialize, CUpti_Profiler_Host_Initialize, .profilerType = type,
                          .pChipName = chip.c_str(), .pCounterAvailabilityImage = available.data())
                .pHostObject;
  };
  renewHost();
  std::istringstream list(counters);
  for (std::string entry; std::getline(list, entry, ',');) {
    const char* name = entry.c_str() + (entry[0] == '?' ? 1 : 0);
    CUpti_Profiler_Host_ConfigAddMetrics_Params added{.pHostObject = host_, .ppMetricNames = &name, .numMetrics = 1};
    if (callProfiler("cuptiProfilerHostConfigAddMetrics", added,
                     CUpti_Profiler_Host_ConfigAddMetrics_Params_STRUCT_SIZE) == CUPTI_SUCCESS) {
      names_.emplace_back(name);
    } else if (entry[0] == '?') {
      renewHost();  // after one refusal it refuses everything
    } else {
      throw std::runtime_error("This GPU (" + chip + ") has no counter " + name +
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

std::vector<double> CounterSet::evaluate(std::span<const std::uint8_t> data, std::size_t index) {
  std::vector<double> values(names_.size());
  KERNLANE_CALL(cuptiProfilerHostEvaluateToGpuValues, CUpti_Profiler_Host_EvaluateToGpuValues, .pHostObject = host_,
                .pCounterDataImage = data.data(), .counterDataImageSize = data.size(), .rangeIndex = index,
                .ppMetricNames = namePointers_.data(), .numMetrics = names_.size(), .pMetricValues = values.data());
  return values;
}

}  // namespace kernlane::inject
