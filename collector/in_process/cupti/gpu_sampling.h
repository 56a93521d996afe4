#pragma once

#include <cuda.h>

/// Samples SM activity and DRAM throughput while the program runs as usual. Does nothing unless the user asked for it.
namespace kernlane::inject {

/// Begins on this new context's GPU, unless that is sampled already. If it cannot, the user gets a warning.
void sampleGpuOf(CUcontext context);

/// Samples arrive late, so those outside the capture windows are told by their times.
void noteCaptureSwitch();

/// Sends the samples that the GPUs have taken. Call it several times a second.
void sendGpuSamples();

}  // namespace kernlane::inject
