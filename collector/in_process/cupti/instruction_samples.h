#pragma once

#include "collector/in_process/cupti/cupti_library.h"
#include "model/records/instruction_tally.h"

/// CUPTI's PC sampling, beside tracing. All of this does nothing unless the user asked for source lines.
namespace kernlane::inject {

void watchModules(CUpti_SubscriberHandle subscriber);
void sendCubin(const CUpti_ModuleResourceData& module);

void sampleInstructionsOf(CUcontext context);
/// For any callback on a call of the driver. CUPTI finishes setting up in the first launch, which is our overhead.
void noteLaunchWhileSampling(const CUpti_CallbackData& call);
/// The context is about to go.
void stopSamplingInstructionsOf(CUcontext context);
void sendInstructionSamples();

void sendTally(std::uint64_t crc, const char* function, std::uint64_t offset, const InstructionTally& tally);

}  // namespace kernlane::inject
