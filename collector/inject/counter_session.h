#pragma once

#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>

#include <cstdint>
#include <string>
#include <vector>

namespace kernlane::inject {

/// CUPTI's range profiler on one context. Each method throws a sentence for the user if CUPTI refuses.
class CounterSession {
 public:
  /// `counters` are separated by commas. Those that begin with '?' are left out if this GPU lacks them.
  CounterSession(CUcontext context, const std::string& counters);
  CounterSession(const CounterSession&) = delete;

  /// Between these two, one kernel is launched. CUPTI runs it as often as the counters need, and restores its memory.
  void start();
  std::vector<std::pair<std::string, double>> stop();

 private:
  void configure(CUcontext context, const std::string& counters);

  std::vector<std::string> names_;
  std::vector<const char*> namePointers_;
  CUpti_Profiler_Host_Object* host_ = nullptr;
  CUpti_RangeProfiler_Object* profiler_ = nullptr;
  std::vector<std::uint8_t> configuration_;
  std::vector<std::uint8_t> data_;
};

}  // namespace kernlane::inject
