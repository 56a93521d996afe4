#pragma once

#include <cupti_range_profiler.h>

#include "collector/inject/counter_set.h"

namespace kernlane::inject {

/// CUPTI's range profiler on one context. Each method throws a sentence for the user if CUPTI refuses.
class CounterSession {
 public:
  /// `counters` is a list as CounterSet takes it.
  CounterSession(CUcontext context, const std::string& counters);

  /// Between these two, one kernel is launched. CUPTI runs it as often as the counters need, and restores its memory.
  void start();
  std::vector<std::pair<std::string, double>> stop();

 private:
  CounterSet counters_;
  CUpti_RangeProfiler_Object* profiler_ = nullptr;
  std::vector<std::uint8_t> data_;
};

}  // namespace kernlane::inject
