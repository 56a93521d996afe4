#pragma once

#include <future>
#include <list>

#include "collector/recorder/listener.h"
#include "collector/sampling/perf_events.h"
#include "collector/sampling/stack_writer.h"

namespace kernlane::recorder {

/// Gathers samples by either method, has a worker unwind them, and writes the result.
class CpuSampler {
 public:
  explicit CpuSampler(Recording& recording, std::unique_ptr<PerfEvents> perf)
      : recording_(recording), perf_(std::move(perf)) {}

  void attach(int pid, Mapping<wire::Samples> timerSamples);
  /// Never waits for the worker, since the recorder has CUDA's buffers to attend to.
  void poll();
  void finish();

 private:
  using Modules = std::shared_ptr<const std::vector<procfs::Module>>;

  struct Raw {
    int pid = 0;
    Modules modules;
    wire::StackSample sample;
  };
  struct Unwound {
    int pid = 0;
    std::uint32_t tid = 0;
    Time time = 0;
    Duration weight = 0;
    std::vector<SampledFrame> stack;
  };
  struct KnownMaps {
    Modules modules;
    Time readAt = 0;
  };

  void take(int pid, const wire::StackSample& sample);
  Modules modulesFor(int pid, const wire::StackSample& sample);
  std::vector<Unwound> unwind(std::list<Raw> batch);
  void write(const std::vector<Unwound>& samples);

  Recording& recording_;
  std::unique_ptr<PerfEvents> perf_;
  std::map<int, Mapping<wire::Samples>> timerSamples_;
  std::map<int, KnownMaps> maps_;
  std::list<Raw> waiting_;
  std::int64_t dropped_ = 0;
  Time nextBatch_ = 0;
  std::map<ThreadId, StackWriter> writers_;
  std::map<int, AddressSpace> spaces_;  ///< The worker's own.
  std::future<std::vector<Unwound>> worker_;
};

}  // namespace kernlane::recorder
