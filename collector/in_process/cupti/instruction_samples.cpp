#include "collector/in_process/cupti/instruction_samples.h"

#include <cupti_pcsampling.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <set>

#include "collector/in_process/base/channel.h"
#include "collector/in_process/base/settings.h"
#include "collector/in_process/cupti/capture.h"
#include "collector/in_process/cupti/counter_set.h"
#include "collector/in_process/memory/per_thread.h"

#define KERNLANE_SAMPLING(function, type, ...) KERNLANE_CALL_WITH(function, type##Params, type##ParamsSize, __VA_ARGS__)

namespace kernlane::inject {
namespace {

/// One warp of each SM every 16,384 cycles: a kernel that runs for 0.1 ms in all gets a thousand samples.
constexpr std::uint32_t kPeriodExponent = 14;
/// It is device memory. CUPTI's own choice is 512 MB; this is enough, as it is emptied ten times a second.
constexpr std::size_t kPcBufferSize = 128 << 20;
constexpr std::size_t kInstructionsInABatch = 20'000;

constinit std::atomic<bool> awaitsFirstLaunch = false;

bool wantsLines() { return wire::wantsExtra("lines"); }

void warnOfPcSampling(const std::exception& error) {
  wire::send(wire::Warning(), std::string("Kernels were not sampled. ") + error.what());
}

class PcSampler {
 public:
  explicit PcSampler(CUcontext context) : context_(context) {}
  PcSampler(const PcSampler&) = delete;

  void start() {
    startProfiler(deviceOf(context_));
    KERNLANE_SAMPLING(cuptiPCSamplingEnable, CUpti_PCSamplingEnable, .ctx = context_);
    std::vector<std::uint32_t> reasons = learnReasons();
    stalls_.resize(kInstructionsInABatch * reasons.size());
    for (std::size_t i = 0; i < kInstructionsInABatch; ++i)
      instructions_.push_back({.size = sizeof(CUpti_PCSamplingPCData), .stallReason = &stalls_[i * reasons.size()]});
    batch_ = {.size = sizeof batch_, .collectNumPcs = kInstructionsInABatch, .pPcData = instructions_.data()};
    CUpti_PCSamplingConfigurationInfo settings[] = {
        {.attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_PERIOD,
         .attributeData = {.samplingPeriodData = {kPeriodExponent}}},
        {.attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_STALL_REASON,
         .attributeData = {.stallReasonData = {reasons.size(), reasons.data()}}},
        {.attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_HARDWARE_BUFFER_SIZE,
         .attributeData = {.hardwareBufferSizeData = {kPcBufferSize}}},
        {.attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_COLLECTION_MODE,
         .attributeData = {.collectionModeData = {CUPTI_PC_SAMPLING_COLLECTION_MODE_CONTINUOUS}}},
        {.attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_DATA_BUFFER,
         .attributeData = {.samplingDataBufferData = {&batch_}}}};
    KERNLANE_SAMPLING(cuptiPCSamplingSetConfigurationAttribute, CUpti_PCSamplingConfigurationInfo, .ctx = context_,
                      .numAttributes = std::size(settings), .pPCSamplingConfigurationInfo = settings);
  }

  void sendSamples() {
    do {
      sendBatch();
      KERNLANE_SAMPLING(cuptiPCSamplingGetData, CUpti_PCSamplingGetData, .ctx = context_, .pcSamplingData = &batch_);
    } while (batch_.totalNumPcs > 0);
  }

  void stop() {
    sendSamples();
    KERNLANE_SAMPLING(cuptiPCSamplingDisable, CUpti_PCSamplingDisable, .ctx = context_);
    if (batch_.remainingNumPcs > 0) batch_.hardwareBufferFull = 1;
    sendBatch();
  }

 private:
  struct Reason {
    std::size_t stall;
    bool isIdle;
  };

  std::vector<std::uint32_t> learnReasons() {
    constexpr std::string_view kPrefix = "smsp__pcsamp_warps_issue_stalled_";
    constexpr std::string_view kIdleSuffix = "_not_issued";
    std::size_t count = 0;
    KERNLANE_SAMPLING(cuptiPCSamplingGetNumStallReasons, CUpti_PCSamplingGetNumStallReasons, .ctx = context_,
                      .numStallReasons = &count);
    std::vector<std::uint32_t> indexes(count);
    std::vector<std::array<char, CUPTI_STALL_REASON_STRING_SIZE>> texts(count);
    std::vector<char*> names;
    names.reserve(count);
    for (auto& text : texts) names.push_back(text.data());
    KERNLANE_SAMPLING(cuptiPCSamplingGetStallReasons, CUpti_PCSamplingGetStallReasons, .ctx = context_,
                      .numStallReasons = count, .stallReasonIndex = indexes.data(), .stallReasons = names.data());
    for (std::size_t i = 0; i < count; ++i) {
      std::string_view name = names[i];
      if (!name.starts_with(kPrefix)) continue;
      const bool isIdle = name.ends_with(kIdleSuffix);
      name = name.substr(kPrefix.size(), name.size() - kPrefix.size() - (isIdle ? kIdleSuffix.size() : 0));
      const auto* known = std::ranges::find(kStalls, name, &StallKind::name);
      reasons_[indexes[i]] = {static_cast<std::size_t>(known == kStalls.end() ? 0 : known - kStalls.begin()), isIdle};
    }
    return indexes;
  }

  /// CUPTI also fills the batch unasked, when a module is unloaded or sampling ends.
  void sendBatch() {
    for (const CUpti_PCSamplingPCData& seen : std::span(instructions_).first(batch_.totalNumPcs)) {
      InstructionTally tally;
      for (const CUpti_PCSamplingStallReason& stall : std::span(seen.stallReason, seen.stallReasonCount)) {
        const auto reason = reasons_.find(std::uint32_t{stall.pcSamplingStallReasonIndex});
        if (reason == reasons_.end()) continue;
        (reason->second.isIdle ? tally.idleSamples : tally.stalls[reason->second.stall]) += stall.samples;
      }
      sendTally(seen.cubinCrc, seen.functionName, seen.pcOffset, tally);
    }
    if (batch_.droppedSamples > 0 || batch_.hardwareBufferFull != 0)
      wire::send(wire::Warning(), "Some samples of kernels were lost, since they were not read in time.");
    batch_.totalNumPcs = 0;
  }

  CUcontext context_;
  std::map<std::uint32_t, Reason> reasons_;  ///< By CUPTI's index.
  std::vector<CUpti_PCSamplingStallReason> stalls_;
  std::vector<CUpti_PCSamplingPCData> instructions_;
  CUpti_PCSamplingData batch_{};
};

struct PcSampling {
  std::mutex mutex;
  std::map<CUcontext, PcSampler*> samplers;  ///< One that fails is never freed, since CUPTI may still write to it.
  std::mutex sendingCubin;
  std::set<std::uint64_t> cubinsSent;
};

PcSampling& pcSampling() {
  static PcSampling& instance = *new PcSampling;
  return instance;
}

/// Of one context, or with null of all.
void visitSamplers(CUcontext only, bool ends) {
  if (!wantsLines() || !cuptiIsRunning()) return;
  const std::scoped_lock lock(pcSampling().mutex);
  auto& samplers = pcSampling().samplers;
  const std::int64_t began = ends && !samplers.empty() && isCapturing() ? wire::now() : 0;
  std::erase_if(samplers, [&](const auto& entry) {
    const auto& [context, sampler] = entry;
    if (only != nullptr && context != only) return false;
    try {
      ends ? sampler->stop() : sampler->sendSamples();
      if (ends) delete sampler;
      return ends;
    } catch (const std::exception& error) {
      warnOfPcSampling(error);
      return true;
    }
  });
  if (began != 0) wire::send(wire::Overhead{began}, "Kernel sampling shut-down");
}

}  // namespace

void watchModules(CUpti_SubscriberHandle subscriber) {
  if (!wantsLines()) return;
  for (const auto id : {CUPTI_CBID_RESOURCE_MODULE_LOADED, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING})
    cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, id);
}

void sendCubin(const CUpti_ModuleResourceData& module) {
  if (module.pCubin == nullptr || module.cubinSize == 0) return;
  const std::uint64_t crc =
      KERNLANE_SAMPLING(cuptiGetCubinCrc, CUpti_GetCubinCrc, .cubinSize = module.cubinSize, .cubin = module.pCubin)
          .cubinCrc;
  const std::scoped_lock lock(pcSampling().sendingCubin);
  if (!pcSampling().cubinsSent.insert(crc).second) return;
  const std::string_view bytes(module.pCubin, module.cubinSize);
  for (std::size_t at = 0; at < bytes.size(); at += wire::kMaxText)
    wire::send(wire::Cubin{at, static_cast<std::uint32_t>(crc)}, bytes.substr(at, wire::kMaxText));
}

void sampleInstructionsOf(CUcontext context) try {
  if (!wantsLines()) return;
  const std::int64_t began = wire::now();
  auto* sampler = new PcSampler(context);
  sampler->start();
  {
    const std::scoped_lock lock(pcSampling().mutex);
    pcSampling().samplers[context] = sampler;
  }
  awaitsFirstLaunch = true;
  // Only now, so that it runs before the destructors of the libraries just loaded.
  std::atexit([] { visitSamplers(nullptr, true); });
  if (isCapturing()) wire::send(wire::Overhead{began}, "Kernel sampling start-up");
} catch (const std::exception& error) {
  warnOfPcSampling(error);
}

void noteLaunchWhileSampling(const CUpti_CallbackData& call) {
  struct Launch {
    std::int64_t began = 0;
  };
  std::int64_t& began = perThread<Launch>().began;
  if (!awaitsFirstLaunch || std::strstr(call.functionName, "Launch") == nullptr) return;
  if (call.callbackSite == CUPTI_API_ENTER) {
    began = wire::now();
  } else if (began != 0 && awaitsFirstLaunch.exchange(false) && isCapturing()) {
    wire::send(wire::Overhead{began}, "Kernel sampling start-up");
  }
}

void stopSamplingInstructionsOf(CUcontext context) { visitSamplers(context, true); }

void sendInstructionSamples() { visitSamplers(nullptr, false); }

void sendTally(std::uint64_t crc, const char* function, std::uint64_t offset, const InstructionTally& tally) {
  if (function == nullptr || tally == InstructionTally()) return;
  wire::send(wire::InstructionSeen{static_cast<std::uint32_t>(crc), static_cast<std::uint32_t>(offset)}, function,
             {reinterpret_cast<const char*>(&tally), sizeof tally});
}

}  // namespace kernlane::inject
