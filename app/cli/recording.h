#pragma once

#include <CLI/App.hpp>

#include "collector/recorder/job/record_options.h"

namespace kernlane::cli {

/// All that follows the options: the program and its arguments, unchanged.
void addProgramArguments(CLI::App& command, std::vector<std::string>& words);
void addMetricOptions(CLI::App& command, const char* flag, recorder::RecordOptions& options);

/// Records with this installation's collector. If the program cannot be started, tells `options.say` why and
/// throws an Exit with the status for that.
recorder::RecordResult recordOrExit(recorder::RecordOptions options);

}  // namespace kernlane::cli
