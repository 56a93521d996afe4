#pragma once

#include <string_view>

namespace kernlane::inject {

/// Whether a CUDA call only asks a question or sets a thread's own state. Such calls are most of a framework's
/// records and explain none of its time, so by default CUPTI is told not to record them.
inline bool onlyAsks(std::string_view call) {
  // These sound like questions, but they load code or wait for the GPU.
  for (const std::string_view slow : {"GetFunction", "GetKernel_", "MemGetInfo", "GetSymbol"}) {
    if (call.find(slow) != std::string_view::npos) return false;
  }
  for (const std::string_view question :
       {"Get", "PeekAt", "IsCapturing", "CallConfiguration", "Occupancy", "SetDevice_", "SetCurrent", "PushCurrent",
        "PopCurrent", "CanAccess", "TotalMem", "ExchangeStreamCaptureMode", "SetAttribute", "TensorMapEncode"}) {
    if (call.find(question) != std::string_view::npos) return true;
  }
  return false;
}

}  // namespace kernlane::inject
