#pragma once

#include "model/trace/trace_builder.h"

namespace kernlane {

/// Moves each process that may have run on another host than the first, so that the collectives which they share end
/// together. The offset is found piece by piece, since clocks wander, and the error that remains goes in the warnings.
TracePtr alignHostClocks(TraceBuilder& builder, TracePtr trace);

}  // namespace kernlane
