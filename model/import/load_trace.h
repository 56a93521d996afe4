#pragma once

#include <filesystem>
#include <vector>

#include "model/trace/progress.h"
#include "model/trace/trace.h"

namespace kernlane {

struct LoadOptions {
  Progress progress = [](double) {};
  /// If set, is given what has been read so far, about twice a second.
  std::function<void(TracePtr)> preview;
};

/// Reads files of any supported formats into one timeline, and never modifies them.
/// Throws an Error that names the file, says what it is, and says what to do.
TracePtr loadTrace(const std::vector<std::filesystem::path>& files, const LoadOptions& options = {});

}  // namespace kernlane
