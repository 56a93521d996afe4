#pragma once

#include "model/analysis/analysis.h"
#include "model/export/nvprof/nvprof_table.h"

namespace kernlane::nvprof {

struct Parts {
  bool gpu = true;
  bool api = true;
};

struct CpuStyle {
  std::string mode = "bottom-up";
  bool byThread = false;
  int maxDepth = 0;
  double threshold = 0;
};

void printSummary(const Analysis& analysis, const Style& style, Parts parts, std::ostream& out);
void printSummaryPerGpu(const Analysis& analysis, const Style& style, std::ostream& out);
void printTrace(const Analysis& analysis, const Style& style, Parts parts, std::ostream& out);

// Each of these prints its own heading, or nothing if the trace has nothing for it.
void printRanges(const Analysis& analysis, const Style& style, std::ostream& out);
void printUnifiedMemory(const Analysis& analysis, const Style& style, std::ostream& out);
void printMetrics(const Analysis& analysis, const Style& style, std::ostream& out);
void printCpuProfile(const Analysis& analysis, const Style& style, const CpuStyle& cpu, std::ostream& out);
void printDependencies(const Analysis& analysis, const Style& style, std::ostream& out);

/// "[CUDA memcpy HtoD]", or a kernel's, call's or range's own name.
std::string nameOf(const Trace& trace, const Style& style, DescriptorId descriptor);
/// "Tesla T4 (0)".
std::string nameOf(const Device& device);

}  // namespace kernlane::nvprof
