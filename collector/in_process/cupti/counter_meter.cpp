#include <cupti_profiler_target.h>
#include <cupti_range_profiler.h>

#include "collector/in_process/base/channel.h"
#include "collector/in_process/cupti/counter_set.h"
#include "collector/in_process/cupti/launch_meter.h"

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

class CounterMeter : public LaunchMeter {
 public:
  CounterMeter(CUcontext context, const std::string& counters);
  void start() override;
  void stop(const std::string& kernel) override;

 private:
  CounterSet counters_;
  CUpti_RangeProfiler_Object* profiler_ = nullptr;
  std::vector<std::uint8_t> data_;
};

CounterMeter::CounterMeter(CUcontext context, const std::string& counters)
    : counters_(chooseCounters(context, counters)) {
  profiler_ = KERNLANE_CALL(cuptiRangeProfilerEnable, CUpti_RangeProfiler_Enable, .ctx = context).pRangeProfilerObject;
  data_.resize(KERNLANE_CALL(cuptiRangeProfilerGetCounterDataSize, CUpti_RangeProfiler_GetCounterDataSize,
                             .pRangeProfilerObject = profiler_, .pMetricNames = counters_.names().data(),
                             .numMetrics = counters_.names().size(), .maxNumOfRanges = 1, .maxNumRangeTreeNodes = 1)
                   .counterDataSize);
}

void CounterMeter::start() {
  KERNLANE_CALL(cuptiRangeProfilerCounterDataImageInitialize, CUpti_RangeProfiler_CounterDataImage_Initialize,
                .pRangeProfilerObject = profiler_, .counterDataSize = data_.size(), .pCounterData = data_.data());
  KERNLANE_CALL(cuptiRangeProfilerSetConfig, CUpti_RangeProfiler_SetConfig, .pRangeProfilerObject = profiler_,
                .configSize = counters_.configuration().size(), .pConfig = counters_.configuration().data(),
                .counterDataImageSize = data_.size(), .pCounterDataImage = data_.data(), .range = CUPTI_AutoRange,
                .replayMode = CUPTI_KernelReplay, .maxRangesPerPass = 1, .numNestingLevels = 1, .minNestingLevel = 1,
                .targetNestingLevel = 1);
  KERNLANE_CALL(cuptiRangeProfilerStart, CUpti_RangeProfiler_Start, .pRangeProfilerObject = profiler_);
}

void CounterMeter::stop(const std::string& kernel) {
  KERNLANE_CALL(cuptiRangeProfilerStop, CUpti_RangeProfiler_Stop, .pRangeProfilerObject = profiler_);
  KERNLANE_CALL(cuptiRangeProfilerDecodeData, CUpti_RangeProfiler_DecodeData, .pRangeProfilerObject = profiler_);
  if (KERNLANE_CALL(cuptiRangeProfilerGetCounterDataInfo, CUpti_RangeProfiler_GetCounterDataInfo,
                    .pCounterDataImage = data_.data(), .counterDataImageSize = data_.size())
          .numTotalRanges == 0) {
    return;
  }
  for (std::size_t i = 0; const double value : counters_.evaluate(data_, 0))
    wire::send(wire::Counter{value}, kernel, counters_.names()[i++]);
}

}  // namespace

std::unique_ptr<LaunchMeter> counterMeter(CUcontext context, const std::string& counters) {
  return std::make_unique<CounterMeter>(context, counters);
}

}  // namespace kernlane::inject
