#pragma once

#include <string_view>

/// Decides when CUDA activity is recorded: always, or within the windows that the user asked for.
namespace kernlane::inject {

/// Enables CUPTI's activity kinds if capture is on. Call once CUPTI is ready for that.
void beginTracing();

bool isCapturing();
/// Each of these opens or closes a window only if that is the trigger that the user chose.
void onProfilerCall(bool start);
void onClockTick();
/// Whether this range opened a window, in which case its end must be reported too.
bool onRangeBegin(std::string_view name);
void onTriggerRangeEnd();

/// Power and unified memory can be traced only once the driver has finished starting.
void onDriverReady();

}  // namespace kernlane::inject
