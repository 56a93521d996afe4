#include <cupti_sass_metrics.h>

#include <map>
#include <set>
#include <span>

#include "collector/in_process/cupti/counter_set.h"
#include "collector/in_process/cupti/instruction_samples.h"
#include "collector/in_process/cupti/launch_meter.h"

namespace kernlane::inject {
namespace {

constexpr std::pair<Count, const char*> kMetrics[] = {
    {Count::Warps, "smsp__sass_inst_executed"},
    {Count::Lanes, "smsp__sass_thread_inst_executed_pred_on"},
    {Count::Sectors, "smsp__sass_sectors_mem_global"},
    {Count::IdealSectors, "smsp__sass_sectors_mem_global_ideal"},
    {Count::SharedPasses, "smsp__sass_l1tex_pipe_lsu_wavefronts_mem_shared"},
    {Count::IdealSharedPasses, "smsp__sass_l1tex_pipe_lsu_wavefronts_mem_shared_ideal"},
    {Count::LocalSectors, "smsp__sass_sectors_mem_local"},
};

void discardActivity() {
  cupti.cuptiActivityRegisterCallbacks(
      [](std::uint8_t** buffer, std::size_t* size, std::size_t* most) {
        *size = 64 << 10;
        *most = 0;
        *buffer = static_cast<std::uint8_t*>(std::malloc(*size));
      },
      [](CUcontext, std::uint32_t, std::uint8_t* buffer, std::size_t, std::size_t) { std::free(buffer); });
}

class InstructionMeter : public LaunchMeter {
 public:
  explicit InstructionMeter(CUcontext context)
      : context_(context), device_(static_cast<std::uint32_t>(deviceOf(context))) {
    const std::string chip = startProfiler(device_);
    for (const auto& [count, name] : kMetrics) {
      const std::uint64_t id = KERNLANE_CALL(cuptiSassMetricsGetProperties, CUpti_SassMetrics_GetProperties,
                                             .pChipName = chip.c_str(), .pMetricName = name)
                                   .metric.metricId;
      counts_[id] = count;
      configs_.push_back({id, CUPTI_SASS_METRICS_OUTPUT_GRANULARITY_GPU});
    }
    // A device takes its configuration once, whichever of its contexts comes first.
    static auto& configured = *new std::set<std::uint32_t>;
    if (!configured.insert(device_).second) return;
    discardActivity();
    KERNLANE_CALL(cuptiSassMetricsSetConfig, CUpti_SassMetricsSetConfig, .numOfMetricConfig = configs_.size(),
                  .pConfigs = configs_.data(), .deviceIndex = device_);
  }

  void start() override {
    // CUPTI 13.0 patches only the first kernel that it meets, unless it traces kernels too.
    checkProfiler(cupti.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_KERNEL), "cuptiActivityEnable");
    KERNLANE_CALL(cuptiSassMetricsEnable, CUpti_SassMetricsEnable, .ctx = context_, .enableLazyPatching = 1);
  }

  void stop(const std::string& /*kernel*/) override {
    reinterpret_cast<decltype(&cuCtxSynchronize)>(driverFunction("cuCtxSynchronize"))();
    sendCounts();
    KERNLANE_CALL(cuptiSassMetricsDisable, CUpti_SassMetricsDisable, .ctx = context_);
    cupti.cuptiActivityDisable(CUPTI_ACTIVITY_KIND_KERNEL);
  }

 private:
  void sendCounts() {
    const auto size =
        KERNLANE_CALL(cuptiSassMetricsGetDataProperties, CUpti_SassMetricsGetDataProperties, .ctx = context_);
    if (size.numOfPatchedInstructionRecords == 0) return;
    std::vector<CUpti_SassMetrics_InstanceValue> values(size.numOfPatchedInstructionRecords * size.numOfInstances);
    std::vector<CUpti_SassMetrics_Data> records;
    records.reserve(size.numOfPatchedInstructionRecords);
    for (std::size_t i = 0; i < size.numOfPatchedInstructionRecords; ++i)
      records.push_back(
          {.structSize = sizeof(CUpti_SassMetrics_Data), .pInstanceValues = values.data() + i * size.numOfInstances});
    KERNLANE_CALL(cuptiSassMetricsFlushData, CUpti_SassMetricsFlushData, .ctx = context_,
                  .numOfPatchedInstructionRecords = records.size(), .numOfInstances = size.numOfInstances,
                  .pMetricsData = records.data());
    for (const CUpti_SassMetrics_Data& record : records) {
      InstructionTally tally;
      for (const auto& [id, value] : std::span(record.pInstanceValues, size.numOfInstances)) {
        if (!counts_.contains(id)) continue;
        tally.counts[static_cast<std::size_t>(counts_[id])] += value;
      }
      sendTally(record.cubinCrc, record.functionName, record.pcOffset, tally);
    }
  }

  CUcontext context_;
  std::uint32_t device_;
  std::map<std::uint64_t, Count> counts_;  ///< By CUPTI's id.
  std::vector<CUpti_SassMetrics_Config> configs_;
};

}  // namespace

std::unique_ptr<LaunchMeter> instructionMeter(CUcontext context) { return std::make_unique<InstructionMeter>(context); }

}  // namespace kernlane::inject
