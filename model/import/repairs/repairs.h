#pragma once

#include "model/trace/trace_builder.h"

namespace kernlane {

/// Mends one way in which files are wrong, only where the trace itself proves it, and always with a warning.
/// `trace` is the builder's last snapshot. Returns whether that is now out of date.
using Repair = bool(TraceBuilder& builder, const Trace& trace);

/// Moves the work of a GPU whose clock is far from its process's, so that the quickest launch takes a few microseconds.
Repair correctGpuClocks;

/// Shortens work that is recorded as outlasting a wait for it.
Repair cutOverlongWork;

/// Says so where launches have no record of their kernels.
Repair warnOfMissingWork;

/// Moves each process that may have run on another host than the first, so that the collectives which they share end
/// together. The offset is found piece by piece, since clocks wander, and the error that remains goes in the warnings.
Repair alignHostClocks;

}  // namespace kernlane
