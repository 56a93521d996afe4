#include "collector/recorder/session/further_runs.h"

#include <fmt/ranges.h>

#include "collector/recorder/job/injection.h"
#include "collector/recorder/session/supervisor.h"
#include "model/records/units.h"

namespace kernlane::recorder {
namespace {

bool wasInterrupted(const Signals& signals) {
  return signals.hasHad(SIGINT) || signals.hasHad(SIGTERM) || signals.hasHad(SIGHUP) || signals.hasHad(SIGQUIT);
}

/// With `variable` set, the collector measures and does not trace.
std::unique_ptr<Recording> runAgain(const RecordOptions& options, Signals& signals, const char* variable,
                                    const std::string& value) {
  Listener listener;
  RecordOptions measuring = options;
  measuring.waits = false;
  Injection injection(measuring, listener.name());
  injection.set(variable, value);
  injection.set(wire::kKernelsVariable, options.kernelsMeasured);
  injection.set(wire::kLaunchesVariable, std::to_string(options.launchesMeasured));
  auto counting = std::make_unique<Recording>([](std::string_view) {});
  try {
    Program program(options, injection.variables(), signals);
    program.start();
    CpuSampler none(*counting, program.pid(), nullptr, CpuSampler::Extent::Nothing);
    Supervisor(options, listener, signals, program, *counting, none, wire::now()).run();
    if (const int status = program.waitStatus().value_or(0); status != 0) counting->run.ending = describeEnding(status);
  } catch (const LaunchError& error) {
    counting->failed = true;
    counting->run.warn(std::string("The program could not be run again: ") + error.what());
  }
  return counting;
}

void readCounters(const RecordOptions& options, Recording& timeline, Signals& signals) {
  if (!timeline.cudaStarted || wasInterrupted(signals)) {
    timeline.run.warn("No kernel was measured: the program did not start CUDA, or was stopped.");
    timeline.failed = true;
    return;
  }
  options.say("running the program again, to read its kernels' counters");
  const std::unique_ptr<Recording> counting =
      runAgain(options, signals, wire::kCountersVariable, fmt::to_string(fmt::join(countersFor(options.metrics), ",")));
  for (const auto& [kernel, counters] : counting->counters) {
    Measurement& measurement = timeline.run.measurements.emplace_back(kernel, counters.begin()->second.second);
    for (const auto& [name, sum] : counters) measurement.counters[name] = sum.first / static_cast<double>(sum.second);
  }
  timeline.run.properties["Metrics"] = options.metrics;
  timeline.failed |= counting->failed || counting->counters.empty();
  if (!counting->run.ending.empty())
    timeline.run.warn("How the run that read counters ended: " + counting->run.ending + ".");
  if (counting->failed) {
    for (const std::string& warning : counting->run.warnings) timeline.run.warn(warning);
  } else if (counting->counters.empty() && counting->run.ending.empty()) {
    timeline.run.warn("No kernel was measured: none that was launched outside a graph has the name asked for.");
  }
}

void countInstructions(const RecordOptions& options, Recording& timeline, Signals& signals,
                       const std::vector<std::string>& kernels) {
  if (wasInterrupted(signals))
    return timeline.run.warn("Instructions were sampled but not counted, since the program was stopped.");
  options.say("running the program again, to count what its kernels' instructions do");
  std::string words;
  for (const std::string& kernel : kernels) words += wire::hotKernelWord(kernel);
  const std::unique_ptr<Recording> counting = runAgain(options, signals, wire::kHotKernelsVariable, words);
  timeline.kernelSamples.add(counting->kernelSamples);
  if (!counting->run.ending.empty())
    timeline.run.warn("How the run that counted instructions ended: " + counting->run.ending + ".");
  if (!counting->failed) return;
  for (const std::string& warning : counting->run.warnings) timeline.run.warn(warning);
}

}  // namespace

void lookInsideKernels(const RecordOptions& options, Recording& timeline, Signals& signals) {
  if (options.metrics.empty() && !options.sourceLines) return;
  timeline.writer.flush();
  if (!options.metrics.empty()) readCounters(options, timeline, signals);
  if (!options.sourceLines) return;
  RunInfo& run = timeline.run;
  const std::vector<std::string> kernels = timeline.kernelSamples.keepHottest(options.kernelsMeasured, run);
  if (kernels.empty())
    return run.warn(options.kernelsMeasured.empty() ? "There are no samples from inside any kernel."
                                                    : "There are no samples from a kernel of the name asked for.");
  countInstructions(options, timeline, signals, kernels);
  timeline.kernelSamples.describe(run);
  options.say("the trace holds the source and machine code of " + countOf(std::ssize(kernels), "kernel") +
              ". Sampling them does not slow them, but adds 0.3 s to start-up");
}

}  // namespace kernlane::recorder
