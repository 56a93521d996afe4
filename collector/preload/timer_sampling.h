#pragma once

/// CPU sampling for where perf_event_open is barred. Each thread has a timer on its own CPU time, so a thread that
/// sleeps or polls is never interrupted. The handler only copies; the recorder unwinds.
namespace kernlane::preload {

/// Both do nothing unless the recorder has asked for this kind of sampling.
void startSamplingThisThread();
void stopSamplingThisThread();

}  // namespace kernlane::preload
