#pragma once

#include <cstddef>

/// CPU sampling for where perf_event_open is barred. Each thread has a timer on its own CPU time, so a thread that
/// sleeps or polls is never interrupted. The handler only copies; the recorder unwinds.
namespace kernlane::preload {

/// Installs the handler and samples the main thread, if the recorder has asked for this kind of sampling. The other
/// functions do nothing otherwise.
void startSampling();
void stopSamplingAllThreads();

/// `stackSize` is what the thread was created with.
void startSamplingThisThread(std::size_t stackSize);
void stopSamplingThisThread();

}  // namespace kernlane::preload
