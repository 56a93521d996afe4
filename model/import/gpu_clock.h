#pragma once

#include "model/trace/trace_builder.h"

namespace kernlane {

/// Finds each GPU whose clock is half a second or more from its process's, moves its work so that the quickest launch
/// takes a few microseconds, and says so in the warnings. Returns the trace as it then stands.
TracePtr correctGpuClocks(TraceBuilder& builder);

}  // namespace kernlane
