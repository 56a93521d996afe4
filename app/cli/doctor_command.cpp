#include <fmt/ranges.h>

#include <iostream>

#include "app/cli/commands.h"
#include "app/cli/recording.h"
#include "model/system/subprocess.h"
#include "model/system/temporary_folder.h"

#if KERNLANE_COLLECTOR
#include "collector/recorder/sampling/perf_events.h"
#include "collector/recorder/system/driver_probe.h"
#endif

namespace kernlane::cli {
namespace {

void report(const char* what, bool works, const std::string& detail) {
  std::cout << fmt::format("{:<16}{:<5}{}\n", what, works ? "yes" : "no", detail);
}

#if KERNLANE_COLLECTOR
/// The only sure test is to record a kernel.
TracePtr recordProbe() {
  const TemporaryFolder scratch;
  const recorder::RecordOptions probe{.command = {programFolder() / "kernlane", "doctor", "--probe"},
                                      .output = scratch.path() / "probe.klane",
                                      .metrics = "achieved_occupancy",
                                      .say = say};
  return openTraces({recordOrExit(probe).file});
}

void examineRecording() {
  const TracePtr trace = recordProbe();
  const RunInfo& run = trace->sources.front().run;
  const std::string problems = fmt::to_string(fmt::join(run.warnings, " "));
  const std::optional<recorder::DriverFacts> driver = recorder::askDriver();
  report("Driver", driver && driver->failure.empty(),
         !driver ? "libcuda.so.1 is missing: install NVIDIA's driver, or start the container with --gpus all"
         : driver->failure.empty() ? "for CUDA up to " + driver->version
                                   : driver->failure);
  const bool hasGpu = driver && !driver->gpus.empty();
  report("GPUs", hasGpu,
         hasGpu ? fmt::to_string(fmt::join(driver->gpus, ", "))
                : "record on another machine with --host, or open its traces here");
  report("CUDA tracing", !trace->gpus.empty(),
         !hasGpu               ? "needs a GPU; NVTX ranges are recorded without one"
         : trace->gpus.empty() ? problems
                               : "with " + run.properties.at("CUPTI"));
  report("Counters", !run.measurements.empty(),
         trace->gpus.empty()        ? "need CUDA tracing"
         : run.measurements.empty() ? problems
                                    : "for --metrics and --gpu-sampling");
  report("CPU sampling", true,
         recorder::PerfEvents::areAllowed()
             ? "by perf_event_open"
             : "by timers; for finer samples, set kernel.perf_event_paranoid=2 and allow perf_event_open");
}
#endif

void examine() {
#if KERNLANE_COLLECTOR
  examineRecording();
#else
  report("Recording", false, "this build has no collector");
#endif
  const bool hasWindow = std::filesystem::exists(programFolder() / "kernlane-gui");
  report("Window", hasWindow, hasWindow ? "kernlane view" : "this is the headless bundle: the desktop one has it");
  const bool hasSsh = runQuietly({"ssh", "-V"}, [] {}).has_value();
  report("Remote hosts", hasSsh, hasSsh ? "through ssh" : "install an ssh client");
  const bool hasNsys = runQuietly({"nsys", "--version"}, [] {}).has_value();
  report(".nsys-rep files", hasNsys,
         hasNsys ? "through nsys export" : "put nsys on the PATH, or open an SQLite export");
}

}  // namespace

void addDoctor(CLI::App& app) {
  CLI::App& command = *app.add_subcommand("doctor", "List what works on this machine, and how to enable the rest");
#if KERNLANE_COLLECTOR
  command.add_flag_callback("--probe", [] { throw Exit{recorder::launchOneKernel() ? 0 : 1}; })->group("");
#endif
  command.callback(examine);
}

}  // namespace kernlane::cli
