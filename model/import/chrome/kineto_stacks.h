#pragma once

#include "model/trace/trace_builder.h"

namespace kernlane {

/// Gives each CUDA call the stack of the Python functions that torch.profiler recorded around it, in the processes from
/// `first` on. That profiler knows only the line at which a function begins.
void addPythonStacks(TraceBuilder& builder, ProcessId first);

}  // namespace kernlane
