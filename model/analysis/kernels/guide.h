#pragma once

#include "model/analysis/kernels/hot_lines.h"

namespace kernlane {

/// All that is known of the inside of one kernel, from counters, samples or both.
struct KernelGuide {
  Name name;
  std::optional<Measurement> counters;
  std::optional<SampledKernel> samples;

  /// How near its limit the busier of its arithmetic and its memory is.
  std::optional<double> nearness() const;
  /// What bounds it and how nearly, in a sentence or two.
  std::string verdict() const;
  auto stalls() const { return stallShares(samples ? samples->total : InstructionTally()); }

  /// Bytes in a launch, on one of the ways through the memory system.
  struct Flow {
    enum class Way : std::uint8_t { Global, Local, Shared, Dram } way;
    std::string_view name;
    double read = 0;
    double written = 0;
  };
  std::vector<Flow> flows() const;
};

/// The sampled kernels, hottest first, and then those that only have counters.
std::vector<KernelGuide> kernelGuides(const Trace& trace);

/// `trace` with what `other`, a later run of the same program, found inside its kernels.
TracePtr withKernelsOf(const Trace& trace, const Trace& other);

}  // namespace kernlane
