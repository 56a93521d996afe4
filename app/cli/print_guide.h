#pragma once

#include "model/trace/trace.h"

namespace kernlane::cli {

/// Prints what a recording found inside its kernels. With an `earlier` trace, the file first gets that one's timeline.
void printGuide(const std::string& file, const TracePtr& earlier);

}  // namespace kernlane::cli
