// The double's PC sampling: the kernel `scale` waits for memory at one instruction, and runs at another.
#include <cupti_pcsampling.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <iterator>
#include <utility>

namespace {

constexpr const char* kReasons[] = {"smsp__pcsamp_sample_count", "smsp__pcsamp_warps_issue_stalled_long_scoreboard",
                                    "smsp__pcsamp_warps_issue_stalled_long_scoreboard_not_issued",
                                    "smsp__pcsamp_warps_issue_stalled_selected"};
constexpr std::uint64_t kCrc = 0x1234567890;
bool hasSamples = true;

}  // namespace

CUptiResult cuptiPCSamplingEnable(CUpti_PCSamplingEnableParams*) {
  return std::getenv("COUNTERS_ARE_FORBIDDEN") != nullptr ? CUPTI_ERROR_INSUFFICIENT_PRIVILEGES : CUPTI_SUCCESS;
}

CUptiResult cuptiPCSamplingGetNumStallReasons(CUpti_PCSamplingGetNumStallReasonsParams* parameters) {
  *parameters->numStallReasons = std::size(kReasons);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPCSamplingGetStallReasons(CUpti_PCSamplingGetStallReasonsParams* parameters) {
  for (std::uint32_t i = 0; i < std::size(kReasons); ++i) {
    parameters->stallReasonIndex[i] = i;
    std::memcpy(parameters->stallReasons[i], kReasons[i], std::strlen(kReasons[i]) + 1);
  }
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPCSamplingGetData(CUpti_PCSamplingGetDataParams* parameters) {
  auto& batch = *static_cast<CUpti_PCSamplingData*>(parameters->pcSamplingData);
  batch.totalNumPcs = std::exchange(hasSamples, false) ? 2 : 0;
  for (std::size_t i = 0; i < batch.totalNumPcs; ++i) {
    CUpti_PCSamplingPCData& seen = batch.pPcData[i];
    seen.cubinCrc = kCrc;
    seen.functionName = const_cast<char*>("scale");
    seen.pcOffset = i == 0 ? 0x80 : 0x90;
    seen.stallReasonCount = 3;
    seen.stallReason[0] = {0, 1000};
    seen.stallReason[1] = i == 0 ? CUpti_PCSamplingStallReason{1, 750} : CUpti_PCSamplingStallReason{3, 250};
    seen.stallReason[2] = {2, i == 0 ? 700U : 0U};
  }
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCubinCrc(CUpti_GetCubinCrcParams* parameters) {
  parameters->cubinCrc = kCrc;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPCSamplingSetConfigurationAttribute(CUpti_PCSamplingConfigurationInfoParams*) { return CUPTI_SUCCESS; }
CUptiResult cuptiPCSamplingDisable(CUpti_PCSamplingDisableParams*) { return CUPTI_SUCCESS; }
