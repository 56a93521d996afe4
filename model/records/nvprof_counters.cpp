#include "model/records/nvprof_counters.h"

namespace kernlane {

std::span<const NvprofCounter> nvprofCounters() {
  using enum NvprofCounter::Kind;
  static constexpr NvprofCounter kCounters[] = {
#include "model/records/nvprof_counters.inc"
  };
  return kCounters;
}

}  // namespace kernlane
