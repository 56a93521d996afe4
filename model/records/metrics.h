#pragma once

#include <cstdint>

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace kernlane {

/// One kernel's hardware counters, under NVIDIA's names or nvprof's: each is its mean over the launches measured.
struct Measurement {
  std::string kernel;  ///< As in its descriptors.
  std::int64_t launches = 0;
  std::map<std::string, double> counters;
};

/// A figure under nvprof's name, or ours: a weighted sum of counters, perhaps divided by the kernel's time.
struct Metric {
  const char* name;
  const char* meaning;
  std::vector<std::pair<std::string, double>> terms;  ///< One that begins with '?' counts if it was measured.
  bool perNanosecond = false;
  /// GPUs differ in their tensor units, so for some metrics the counters that are missing count as 0.
  bool takesWhatThereIs = false;

  std::optional<double> valueFor(const Measurement& measurement) const;
};

std::span<const Metric> allMetrics();
bool isMetric(std::string_view name);

/// The counters for a list of names with commas: our metrics, NVIDIA's counters, or "all". Those that a GPU may
/// lack without it being an error begin with '?'. Throws an Error for a name that is none of these.
std::vector<std::string> countersFor(std::string_view list);

std::optional<double> metricValue(const Measurement& measurement, std::string_view name);

/// What holds a kernel back.
struct KernelLimit {
  const char* name;  ///< compute, memory or latency.
  const char* advice;
};

std::optional<KernelLimit> limitOf(const Measurement& measurement);

/// The GPU's own limits while it ran this kernel: single-precision GFLOP/s, and GB/s to and from DRAM.
std::optional<std::pair<double, double>> ceilingsOf(const Measurement& measurement);

}  // namespace kernlane
