// The double's PM sampling: a GPU whose SMs are 75 % active, and whose DRAM moves 900 GB/s.
#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_target.h>

#include <cstdlib>

#include "tests/programs/fake_cupti.h"

namespace {

std::uint64_t period = 0;
std::uint64_t batchStart = 0;
std::size_t batchSize = 0;

}  // namespace

CUptiResult cuptiDeviceGetChipName(CUpti_Device_GetChipName_Params* parameters) {
  parameters->pChipName = "GH100";
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingEnable(CUpti_PmSampling_Enable_Params*) {
  if (period != 0) return CUPTI_ERROR_INVALID_OPERATION;
  return std::getenv("COUNTERS_ARE_FORBIDDEN") != nullptr ? CUPTI_ERROR_INSUFFICIENT_PRIVILEGES : CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingSetConfig(CUpti_PmSampling_SetConfig_Params* parameters) {
  period = parameters->samplingInterval;
  batchStart = fake::now();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingDecodeData(CUpti_PmSampling_DecodeData_Params*) {
  batchStart += batchSize * period;
  batchSize = (fake::now() - batchStart) / period;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingGetCounterDataInfo(CUpti_PmSampling_GetCounterDataInfo_Params* parameters) {
  parameters->numCompletedSamples = batchSize;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingCounterDataGetSampleInfo(CUpti_PmSampling_CounterData_GetSampleInfo_Params* parameters) {
  parameters->startTimestamp = batchStart + parameters->sampleIndex * period;
  parameters->endTimestamp = parameters->startTimestamp + period;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostEvaluateToGpuValues(CUpti_Profiler_Host_EvaluateToGpuValues_Params* parameters) {
  parameters->pMetricValues[0] = 75;
  parameters->pMetricValues[1] = 900 * static_cast<double>(period);
  return CUPTI_SUCCESS;
}

#define SUCCEEDS(function, type) \
  CUptiResult function(type##_Params*) { return CUPTI_SUCCESS; }

SUCCEEDS(cuptiProfilerInitialize, CUpti_Profiler_Initialize)
SUCCEEDS(cuptiProfilerHostInitialize, CUpti_Profiler_Host_Initialize)
SUCCEEDS(cuptiProfilerHostConfigAddMetrics, CUpti_Profiler_Host_ConfigAddMetrics)
SUCCEEDS(cuptiProfilerHostGetConfigImageSize, CUpti_Profiler_Host_GetConfigImageSize)
SUCCEEDS(cuptiProfilerHostGetConfigImage, CUpti_Profiler_Host_GetConfigImage)
SUCCEEDS(cuptiPmSamplingGetCounterAvailability, CUpti_PmSampling_GetCounterAvailability)
SUCCEEDS(cuptiPmSamplingGetCounterDataSize, CUpti_PmSampling_GetCounterDataSize)
SUCCEEDS(cuptiPmSamplingCounterDataImageInitialize, CUpti_PmSampling_CounterDataImage_Initialize)
SUCCEEDS(cuptiPmSamplingStart, CUpti_PmSampling_Start)
SUCCEEDS(cuptiPmSamplingStop, CUpti_PmSampling_Stop)
