#pragma once

#include <CLI/App.hpp>

#include "collector/recorder/job/record_options.h"
#include "model/export/nvprof/nvprof_reports.h"

namespace kernlane::cli {

/// What nvprof's flags ask for.
struct NvprofOptions {
  recorder::RecordOptions record{.waits = false, .switches = false, .cpuSampling = false};
  nvprof::Style style;
  nvprof::CpuStyle cpu;
  std::vector<std::string> inputs;
  std::string logFile = "%2";
  bool quiet = false;
  bool summary = false;
  bool summaryPerGpu = false;
  bool gpuSummary = false;
  bool apiSummary = false;
  bool gpuTrace = false;
  bool apiTrace = false;
  bool dependencies = false;

  /// Declares all 71 flags: each is honoured, accepted as harmless, or refused with its alternative.
  void addTo(CLI::App& command);
};

}  // namespace kernlane::cli
