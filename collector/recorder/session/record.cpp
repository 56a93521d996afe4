#include "collector/recorder/session/record.h"

#include <dlfcn.h>
#include <fmt/ranges.h>

#include "collector/recorder/job/injection.h"
#include "collector/recorder/session/controller.h"
#include "collector/recorder/session/further_runs.h"
#include "collector/recorder/session/supervisor.h"
#include "collector/recorder/trace/trace_file.h"
#include "model/records/credentials.h"
#include "model/records/units.h"
#include "model/system/subprocess.h"

namespace kernlane::recorder {
namespace {

std::string whyThereIsNothing(const RecordOptions& options, const Recording& recording) {
  if (options.paused && !recording.wasResumed) return "Capture never began: nobody ran 'kernlane control start'.";
  const bool hasWindow = !options.captureRange.empty() || options.delay > 0;
  if (hasWindow && !recording.captureBegan) {
    if (options.captureRange == "profiler") return "Capture never began: the program did not call cudaProfilerStart.";
    if (options.captureRange.empty()) return "Capture never began: the program ended before the delay had passed.";
    return fmt::format("Capture never began: the program opened no NVTX range named '{}'{}.",
                       options.captureRange.substr(5),
                       recording.otherRanges.empty()
                           ? ""
                           : fmt::format(", but it did open '{}'", fmt::join(recording.otherRanges, "', '")));
  }
  if (!recording.cudaStarted && dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL) == nullptr) {
    return "No GPU work was recorded: this machine has no NVIDIA driver (libcuda.so.1), and the program made no NVTX "
           "call.";
  }
  if (recording.cudaStarted)
    return "No GPU work was recorded: the program started CUDA, but made no call that is traced.";
  return "No GPU work was recorded: the program made no CUDA call and no NVTX call.";
}

/// Null if none are wanted, or if the system forbids them and the user did not insist.
std::unique_ptr<PerfEvents> openPerfEvents(const RecordOptions& options, int pid, PerfEvents::Wanted wanted) try {
  return wanted.period > 0 || wanted.switches ? std::make_unique<PerfEvents>(pid, wanted) : nullptr;
} catch (const Error& error) {
  if (wanted.period > 0 && options.cpuSampling == true)
    throw Error("perf_event_open cannot sample here ({}): use --cpu-sampling-method timer", error.what());
  options.say(fmt::format("context switches{} are left out, since perf_event_open fails here ({})",
                          wanted.period > 0 ? " and CPU samples" : "", error.what()));
  return nullptr;
}

}  // namespace

RecordResult record(const RecordOptions& options) {
  wire::clockOffset += wire::compareClock([] { return wire::timeOn(CLOCK_REALTIME); }).lead;
  Signals signals;
  Listener listener;
  Injection injection(options, listener.name());
  const Duration period = kSecond / options.cpuFrequency;
  const bool usesTimers = options.cpuMethod.empty() ? options.cpuSampling == true && !PerfEvents::areAllowed()
                                                    : options.cpuMethod == "timer" && options.cpuSampling != false;
  const bool usesPerf = options.cpuSampling != false && !usesTimers;
  const bool watchesThreads = options.cpuSampling != false || options.waits || options.switches;
  injection.set(wire::kSamplingVariable, std::to_string(usesTimers ? period : 0));
  Program program(options, injection.variables(), signals);
  std::unique_ptr<PerfEvents> perf = openPerfEvents(options, program.pid(), {usesPerf ? period : 0, options.switches});
  const std::filesystem::path path = outputPath(options.output, options.command.front(), program.pid());
  TraceFile file(path, options.overwrite);
  FrameStore store(file, options.keepLast);
  options.onStart(program.pid());
  const Time launchedAt = wire::now();
  program.start();

  Recording recording([&](std::string_view bytes) { store.write(bytes); });
  if (options.keepLast) recording.writer.clockForDiscarding = wire::now;
  RunInfo& run = recording.run;
  run.command = options.keepsCredentials ? options.command : hideCredentials(options.command);
  run.properties["Recorded by"] = "Kernlane " KERNLANE_VERSION;
  if (options.keepLast) run.properties["Kept"] = "the last " + formatDuration(*options.keepLast);
  recording.writer.flush();
  recording.windows = CaptureWindows(injection.window(), !options.captureRange.empty());
  recording.watchesThreads = watchesThreads;
  recording.readsPython = options.python;
  recording.seesSwitches = perf && options.switches;
  const bool samples = usesTimers || (usesPerf && perf);
  if (samples)
    run.properties["CPU sampling"] =
        fmt::format("{} at {} Hz", usesTimers ? "timers" : "perf_event_open", options.cpuFrequency);
  run.properties["Waits"] = options.waits ? "those of 10 µs or more, and calls on files of 50 µs" : "not recorded";
  run.properties["Context switches"] = recording.seesSwitches ? "absences of 50 µs or more" : "not recorded";
  using Extent = CpuSampler::Extent;
  CpuSampler sampler(recording, program.pid(), std::move(perf),
                     !samples                      ? Extent::Nothing
                     : options.cpuSampling == true ? Extent::WholeRun
                                                   : Extent::CaptureWindows);
  Supervisor supervisor(options, listener, signals, program, recording, sampler, launchedAt);
  {
    control::Controller controller(options, recording, store, supervisor, program.pid());
    supervisor.run([&](Time now) { controller.attend(now); });
    controller.finish();
  }

  const int waitStatus = program.waitStatus().value_or(0);
  lookInsideKernels(options, recording, signals);
  run.ending =
      supervisor.stopReason() + (supervisor.stopReason().empty() ? "" : ", then ") + describeEnding(waitStatus);
  const bool missedSome = recording.missed.report(options.command.front(), run);
  if (recording.tally.events == 0 && !recording.failed && !missedSome && options.cpuSampling != true)
    run.warn(whyThereIsNothing(options, recording));
  if (recording.tally.dropped > 0) {
    run.warn(fmt::format("{} dropped, for lack of buffer space.", countOf(recording.tally.dropped, "record")));
  }
  run.complete = file.failure().empty();
  store.expectLastFrame();
  recording.writer.finish();

  int status = exitStatusFor(waitStatus);
  if (!file.failure().empty()) run.warn(fmt::format("Part of the trace could not be written: {}.", file.failure()));
  if (status == 0 && (recording.failed || !file.failure().empty())) status = kOwnFailure;
  const std::int64_t events = recording.tally.events + recording.tally.otherEvents + recording.tally.ambientEvents;
  return {status,
          program.pid(),
          path,
          events,
          run.ending,
          run.warnings,
          signals.hasHad(SIGINT) && WIFSIGNALED(waitStatus) && WTERMSIG(waitStatus) == SIGINT};
}

}  // namespace kernlane::recorder
