#include "collector/in_process/cupti/gpu_sampling.h"

#include <cupti_pmsampling.h>

#include <algorithm>
#include <cmath>
#include <list>
#include <mutex>
#include <set>

#include "collector/in_process/base/channel.h"
#include "collector/in_process/cupti/counter_set.h"
#include "collector/in_process/cupti/cupti_clock.h"
#include "model/records/event.h"

namespace kernlane::inject {
namespace {

// Sampling takes only what one pass can read. dram__bytes is not split, since its halves' names differ between chips.
constexpr const char* kCounters = "sm__cycles_active.avg.pct_of_peak_sustained_elapsed,dram__bytes.sum";
constexpr std::size_t kHardwareBufferSize = 64 << 20;
constexpr Duration kLongestBatch = 500 * kMillisecond;

bool isWanted() {
  static const bool wanted = !wire::setting(wire::kGpuSamplingVariable).empty();
  return wanted;
}

void warnOf(const std::exception& error) {
  wire::send(wire::Warning(), std::string("GPU sampling failed. ") + error.what());
}

/// When capture opened, closed, opened and so on.
using Switches = std::vector<std::int64_t>;

bool isCaptured(const Switches& switches, std::int64_t start, std::int64_t end) {
  const auto next = std::ranges::upper_bound(switches, start);
  return (next - switches.begin()) % 2 == 1 || (next != switches.end() && *next < end);
}

CounterSet chooseCounters(std::size_t device, const std::string& chip) {
  std::vector<std::uint8_t> available(KERNLANE_CALL(cuptiPmSamplingGetCounterAvailability,
                                                    CUpti_PmSampling_GetCounterAvailability, .deviceIndex = device)
                                          .counterAvailabilityImageSize);
  KERNLANE_CALL(cuptiPmSamplingGetCounterAvailability, CUpti_PmSampling_GetCounterAvailability, .deviceIndex = device,
                .counterAvailabilityImageSize = available.size(), .pCounterAvailabilityImage = available.data());
  return {CUPTI_PROFILER_TYPE_PM_SAMPLING, chip, available, kCounters};
}

/// CUPTI's PM sampling on one GPU. It is never disabled: on some CUPTI versions that is reported to end tracing too.
class Sampler {
 public:
  Sampler(std::size_t device, const std::string& chip) : device_(device), counters_(chooseCounters(device, chip)) {
    sampler_ = KERNLANE_CALL(cuptiPmSamplingEnable, CUpti_PmSampling_Enable, .deviceIndex = device).pPmSamplingObject;
    const std::uint64_t period = std::stoull(wire::setting(wire::kGpuSamplingVariable));
    // These chips can only count cycles, of a clock that runs at about one a nanosecond.
    const bool countsCycles = chip.starts_with("TU") || chip == "GA100";
    KERNLANE_CALL(cuptiPmSamplingSetConfig, CUpti_PmSampling_SetConfig, .pPmSamplingObject = sampler_,
                  .configSize = counters_.configuration().size(), .pConfig = counters_.configuration().data(),
                  .hardwareBufferSize = kHardwareBufferSize, .samplingInterval = period,
                  .triggerMode = countsCycles ? CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_SYSCLK_INTERVAL
                                              : CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_TIME_INTERVAL);
    data_.resize(KERNLANE_CALL(cuptiPmSamplingGetCounterDataSize, CUpti_PmSampling_GetCounterDataSize,
                               .pPmSamplingObject = sampler_, .pMetricNames = counters_.names().data(),
                               .numMetrics = counters_.names().size(),
                               .maxSamples = static_cast<std::uint32_t>(kLongestBatch / period))
                     .counterDataSize);
    clearData();
    KERNLANE_CALL(cuptiPmSamplingStart, CUpti_PmSampling_Start, .pPmSamplingObject = sampler_);
  }

  void sendSamples(const Switches& switches, bool last) {
    if (hasEnded_) return;
    hasEnded_ = last;
    try {
      if (last) KERNLANE_CALL(cuptiPmSamplingStop, CUpti_PmSampling_Stop, .pPmSamplingObject = sampler_);
      sendBatch(switches);
    } catch (const std::exception& error) {
      warnOf(error);
      hasEnded_ = true;
    }
    if (hasEnded_) endRows();
  }

 private:
  void sendBatch(const Switches& switches) {
    const auto decoded =
        KERNLANE_CALL(cuptiPmSamplingDecodeData, CUpti_PmSampling_DecodeData, .pPmSamplingObject = sampler_,
                      .pCounterDataImage = data_.data(), .counterDataImageSize = data_.size());
    const std::size_t count = KERNLANE_CALL(cuptiPmSamplingGetCounterDataInfo, CUpti_PmSampling_GetCounterDataInfo,
                                            .pCounterDataImage = data_.data(), .counterDataImageSize = data_.size())
                                  .numCompletedSamples;
    for (std::size_t i = 0; i < count; ++i) sendSample(i, switches);
    clearData();
    // CUPTI discards what did not fit.
    if (decoded.overflow != 0 || decoded.decodeStopReason == CUPTI_PM_SAMPLING_DECODE_STOP_REASON_COUNTER_DATA_FULL)
      wire::send(wire::Warning(), "Some GPU samples were lost, since they were not read in time.");
  }

  /// Keeps the last reading from being drawn over time that was not sampled.
  void endRows() {
    if (sentUntil_ != 0) sendReadings(std::exchange(sentUntil_, 0), kNoReading, kNoReading);
  }

  void clearData() {
    KERNLANE_CALL(cuptiPmSamplingCounterDataImageInitialize, CUpti_PmSampling_CounterDataImage_Initialize,
                  .pPmSamplingObject = sampler_, .counterDataSize = data_.size(), .pCounterData = data_.data());
  }

  void sendSample(std::size_t index, const Switches& switches) {
    const auto times =
        KERNLANE_CALL(cuptiPmSamplingCounterDataGetSampleInfo, CUpti_PmSampling_CounterData_GetSampleInfo,
                      .pPmSamplingObject = sampler_, .pCounterDataImage = data_.data(),
                      .counterDataImageSize = data_.size(), .sampleIndex = index);
    const std::int64_t start = fromCuptiTime(times.startTimestamp);
    const std::int64_t end = start + static_cast<std::int64_t>(times.endTimestamp - times.startTimestamp);
    // The first sample counts from before sampling began.
    if (std::exchange(isFirst_, false) || end <= start || !isCaptured(switches, start, end)) return endRows();
    const std::vector<double> values = counters_.evaluate(data_, index);
    if (!std::isfinite(values[0] + values[1])) return endRows();
    if (start - sentUntil_ > (end - start) / 2) endRows();
    sendReadings(start, std::llround(values[0]), std::llround(values[1] / static_cast<double>(end - start)));
    sentUntil_ = end;
  }

  void sendReadings(std::int64_t time, std::int64_t percentActive, std::int64_t bytesPerNanosecond) const {
    const auto send = [&](const char* name, std::int64_t value) {
      wire::sendAt(time, wire::Reading{static_cast<std::int64_t>(value), static_cast<std::uint32_t>(device_)}, name);
    };
    send("SM activity (%)", percentActive);
    send("DRAM throughput (GB/s)", bytesPerNanosecond);
  }

  std::size_t device_;
  CounterSet counters_;
  CUpti_PmSampling_Object* sampler_ = nullptr;
  std::vector<std::uint8_t> data_;
  std::int64_t sentUntil_ = 0;
  bool isFirst_ = true;
  bool hasEnded_ = false;
};

/// The locks are apart so that the program's threads, which may hold the driver's, never wait for a decoding.
struct Sampling {
  std::mutex starting;
  std::set<std::size_t> devicesTried;

  std::mutex decoding;
  std::list<Sampler> samplers;

  std::mutex handingOver;
  std::list<Sampler> justStarted;
  Switches switches;
};

Sampling& sampling() {
  static Sampling& instance = *new Sampling;
  return instance;
}

/// Drops whole windows that ended before any sample that is still to come.
Switches recentSwitches() {
  constexpr std::int64_t kLatestSample = 10 * kSecond;
  Sampling& state = sampling();
  const std::scoped_lock lock(state.handingOver);
  const auto old = std::ranges::lower_bound(state.switches, wire::now() - kLatestSample) - state.switches.begin();
  state.switches.erase(state.switches.begin(), state.switches.begin() + old / 2 * 2);
  return state.switches;
}

void sendSamples(bool last) {
  if (!isWanted() || !cuptiIsRunning()) return;
  Sampling& state = sampling();
  const std::scoped_lock lock(state.decoding);
  {
    const std::scoped_lock briefly(state.handingOver);
    state.samplers.splice(state.samplers.end(), state.justStarted);
  }
  const Switches switches = recentSwitches();
  for (Sampler& sampler : state.samplers) sampler.sendSamples(switches, last);
}

}  // namespace

void sampleGpuOf(CUcontext context) try {
  if (!isWanted()) return;
  const std::int64_t began = wire::now();
  const std::size_t device = deviceOf(context);
  const std::scoped_lock lock(sampling().starting);
  if (!sampling().devicesTried.insert(device).second) return;
  std::list<Sampler> started;
  started.emplace_back(device, startProfiler(device));
  {
    const std::scoped_lock briefly(sampling().handingOver);
    sampling().justStarted.splice(sampling().justStarted.end(), started);
  }
  // Only now, so that it runs before the destructors of the libraries just loaded. After those, decoding hangs.
  std::atexit([] { sendSamples(true); });
  if (isCaptured(recentSwitches(), began, began)) wire::send(wire::Overhead{began}, "GPU sampling start-up");
} catch (const std::exception& error) {
  warnOf(error);
}

void noteCaptureSwitch() {
  if (!isWanted()) return;
  const std::scoped_lock lock(sampling().handingOver);
  sampling().switches.push_back(wire::now());
}

void sendGpuSamples() { sendSamples(false); }

}  // namespace kernlane::inject
