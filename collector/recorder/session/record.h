#pragma once

#include "collector/recorder/job/record_options.h"

namespace kernlane::recorder {

/// Runs a program with the collector injected, and writes its trace as it goes. Takes over the process's signals
/// and children until the program and everything that it started have ended.
RecordResult record(const RecordOptions& options);

}  // namespace kernlane::recorder
