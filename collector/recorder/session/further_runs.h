#pragma once

#include "collector/recorder/job/record_options.h"
#include "collector/recorder/job/signals.h"
#include "collector/recorder/trace/recording.h"

namespace kernlane::recorder {

/// Counting makes kernels run slowly, one at a time or several times over, so the program runs again for each kind of
/// count that was asked for. What they find goes into `timeline`, which has been recorded.
void lookInsideKernels(const RecordOptions& options, Recording& timeline, Signals& signals);

}  // namespace kernlane::recorder
