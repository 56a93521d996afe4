#pragma once

#include "collector/recorder/record.h"

namespace kernlane::cli {

/// Records with this installation's collector. If the program cannot be started, tells `options.say` why and
/// throws an Exit with the status for that.
recorder::RecordResult recordOrExit(recorder::RecordOptions options);

}  // namespace kernlane::cli
