#pragma once

#include "collector/recorder/record.h"
#include "collector/recorder/recording.h"
#include "collector/recorder/signals.h"

namespace kernlane::recorder {

/// Counting makes kernels run slowly, one at a time or several times over, so the program runs again for each kind of
/// count that was asked for. What they find goes into `timeline`, which has been recorded.
void lookInsideKernels(const RecordOptions& options, Recording& timeline, Signals& signals);

}  // namespace kernlane::recorder
