#pragma once

#include <cuda.h>

#include <memory>
#include <string>

namespace kernlane::inject {

/// Measures single launches on one context. Each function throws a sentence for the user if CUPTI refuses.
class LaunchMeter {
 public:
  virtual ~LaunchMeter() = default;
  /// Between these two, one kernel is launched. The second tells the recorder what was found.
  virtual void start() = 0;
  virtual void stop(const std::string& kernel) = 0;
};

/// CUPTI's range profiler, which runs a kernel as often as the counters need, and restores its memory.
/// `counters` is a list as CounterSet takes it.
std::unique_ptr<LaunchMeter> counterMeter(CUcontext context, const std::string& counters);

/// CUPTI's SASS metrics, which patch a kernel so that it counts what each of its instructions does.
std::unique_ptr<LaunchMeter> instructionMeter(CUcontext context);

}  // namespace kernlane::inject
