#include "collector/inject/counter_session.h"

#include <cupti_profiler_target.h>

namespace kernlane::inject {
namespace {

CounterSet chooseCounters(CUcontext context, const std::string& counters) {
  const std::string chip = startProfiler(deviceOf(context));
  std::vector<std::uint8_t> available(
      KERNLANE_CALL(cuptiProfilerGetCounterAvailability, CUpti_Profiler_GetCounterAvailability, .ctx = context)
          .counterAvailabilityImageSize);
  KERNLANE_CALL(cuptiProfilerGetCounterAvailability, CUpti_Profiler_GetCounterAvailability, .ctx = context,
                .counterAvailabilityImageSize = available.size(), .pCounterAvailabilityImage = available.data());
  return {CUPTI_PROFILER_TYPE_RANGE_PROFILER, chip, available, counters};
}

}  // namespace

CounterSession::CounterSession(CUcontext context, const std::string& counters)
    : counters_(chooseCounters(context, counters)) {
  profiler_ = KERNLANE_CALL(cuptiRangeProfilerEnable, CUpti_RangeProfiler_Enable, .ctx = context).pRangeProfilerObject;
  data_.resize(KERNLANE_CALL(cuptiRangeProfilerGetCounterDataSize, CUpti_RangeProfiler_GetCounterDataSize,
                             .pRangeProfilerObject = profiler_, .pMetricNames = counters_.names().data(),
                             .numMetrics = counters_.names().size(), .maxNumOfRanges = 1, .maxNumRangeTreeNodes = 1)
                   .counterDataSize);
}

void CounterSession::start() {
  KERNLANE_CALL(cuptiRangeProfilerCounterDataImageInitialize, CUpti_RangeProfiler_CounterDataImage_Initialize,
                .pRangeProfilerObject = profiler_, .counterDataSize = data_.size(), .pCounterData = data_.data());
  KERNLANE_CALL(cuptiRangeProfilerSetConfig, CUpti_RangeProfiler_SetConfig, .pRangeProfilerObject = profiler_,
                .configSize = counters_.configuration().size(), .pConfig = counters_.configuration().data(),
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
  std::vector<std::pair<std::string, double>> named;
  for (const double value : counters_.evaluate(data_, 0)) named.emplace_back(counters_.names()[named.size()], value);
  return named;
}

}  // namespace kernlane::inject
