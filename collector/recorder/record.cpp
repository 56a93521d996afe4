#include "collector/recorder/record.h"

#include <dlfcn.h>
#include <fmt/ranges.h>
#include <poll.h>

#include <list>

#include "collector/recorder/injection.h"
#include "collector/recorder/procfs.h"
#include "collector/recorder/program.h"
#include "collector/recorder/trace_file.h"
#include "collector/recorder/traced_process.h"
#include "collector/waits/wait_writer.h"
#include "model/records/units.h"
#include "model/system/subprocess.h"

namespace kernlane::recorder {
namespace {

constexpr Duration kFrameInterval = 250 * kMillisecond;
constexpr Duration kLifeCheckInterval = 20 * kMillisecond;
constexpr Duration kFlushAllowance = 100 * kMillisecond;

/// Follows a started program to its end: takes in records, closes frames, and passes on signals.
class Supervisor {
 public:
  Supervisor(const RecordOptions& options, Listener& listener, Program& program, Recording& recording,
             CpuSampler& sampler, Time launchedAt)
      : options_(options),
        listener_(listener),
        program_(program),
        recording_(recording),
        sampler_(sampler),
        waits_(recording, sampler),
        launchedAt_(launchedAt) {}

  void run() {
    while (program_.reap() && !givenUp_) {
      const Time now = wire::now();
      admitArrivals();
      bool isBehind = false;
      for (TracedProcess& process : processes_) isBehind |= process.poll(now);
      sampler_.poll();
      waits_.settle(now);
      if (now >= nextLifeCheck_) retireTheDead(now);
      if (now >= nextFrame_ && recording_.writer.hasPending()) {
        recording_.writer.flush();
        nextFrame_ = now + kFrameInterval;
      }
      while (const std::optional<Program::Signal> signal = program_.nextSignal()) onSignal(*signal, now);
      keepDeadlines(now);
      if (!isBehind) waitForNews();
    }
    const Time end = wire::now();
    admitArrivals();
    for (TracedProcess& process : processes_) process.finish(end);
    sampler_.finish();
    waits_.finish(!stopReason_.empty() || WIFSIGNALED(program_.waitStatus().value_or(0)));
  }

  /// Why we ended the program, if we did.
  const std::string& stopReason() const { return stopReason_; }

 private:
  void admitArrivals() {
    while (std::optional<Arrival> arrival = listener_.next()) {
      auto process = std::ranges::find(processes_, arrival->pid, &TracedProcess::pid);
      Time earliestStart = launchedAt_;
      if (process != processes_.end() && process->image() != arrival->hello.image) {  // it called exec
        earliestStart = wire::now();
        process->finish(earliestStart);
        processes_.erase(std::exchange(process, processes_.end()));
      }
      if (process == processes_.end())
        process = processes_.emplace(process, recording_, sampler_, waits_, *arrival, earliestStart);
      if (arrival->samples) sampler_.attach(arrival->pid, std::move(arrival->samples));
      process->attach(std::move(*arrival));
    }
  }

  void retireTheDead(Time now) {
    nextLifeCheck_ = now + kLifeCheckInterval;
    std::set<int> dead;
    for (const TracedProcess& process : processes_) {
      const std::optional<procfs::Status> status = procfs::processStatus(process.pid());
      if (!status || !status->running) dead.insert(process.pid());
    }
    if (dead.empty()) return;
    admitArrivals();  // a last segment may have been sent just before the end
    processes_.remove_if([&](TracedProcess& process) {
      if (dead.contains(process.pid())) process.finish(wire::now());
      return dead.contains(process.pid());
    });
  }

  void onSignal(Program::Signal signal, Time now) {
    const bool asksToEnd = signal.number != SIGUSR1 && signal.number != SIGUSR2;
    if (signal.number == SIGTERM && (!program_.waitStatus() || options_.killAfter)) {
      stop("stopped", now, options_.killAfter);
    } else if (program_.waitStatus()) {
      givenUp_ = asksToEnd;
    } else if (!signal.fromTerminal) {
      kill(program_.pid(), signal.number);
    }
  }

  /// Lets CUPTI fill in the times that it has, and only then tells the program to end.
  void stop(std::string reason, Time now, std::optional<Duration> killAfter) {
    if (stopReason_.empty()) stopReason_ = std::move(reason);
    for (TracedProcess& process : processes_) process.requestFlush();
    terminateAt_ = std::min(terminateAt_, now + (recording_.cudaStarted ? kFlushAllowance : 0));
    if (killAfter) killAt_ = std::min(killAt_, terminateAt_ + *killAfter);
  }

  void keepDeadlines(Time now) {
    if (options_.timeout && !timedOut_ && now - launchedAt_ >= *options_.timeout) {
      timedOut_ = true;
      stop("timed out after " + formatDuration(*options_.timeout), now, options_.killAfter.value_or(2 * kSecond));
    }
    if (now >= terminateAt_) {
      terminateAt_ = kTimeLimit;
      program_.signalAll(SIGTERM);
    }
    if (now >= killAt_) program_.signalAll(SIGKILL);
    if (program_.waitStatus() && mentionOrphansAt_ == kNoTime) mentionOrphansAt_ = now + kSecond;
    if (program_.waitStatus() && now >= mentionOrphansAt_) {
      mentionOrphansAt_ = kTimeLimit;
      options_.say(
          "The program has ended, but processes that it started are still running. Ctrl+C ends the recording.");
    }
  }

  void waitForNews() {
    // The names of new kernels can be read only while the process lives, so CUDA is watched closely.
    const int milliseconds = std::ranges::any_of(processes_, &TracedProcess::usesCuda) ? 1 : 4;
    pollfd news[] = {{listener_.descriptor(), POLLIN, 0}, {program_.signalDescriptor(), POLLIN, 0}};
    poll(news, std::size(news), milliseconds);
  }

  const RecordOptions& options_;
  Listener& listener_;
  Program& program_;
  Recording& recording_;
  CpuSampler& sampler_;
  WaitWriter waits_;
  Time launchedAt_;
  std::list<TracedProcess> processes_;
  Time nextFrame_ = 0;
  Time nextLifeCheck_ = 0;
  Time terminateAt_ = kTimeLimit;
  Time killAt_ = kTimeLimit;
  Time mentionOrphansAt_ = kNoTime;
  std::string stopReason_;
  bool timedOut_ = false;
  bool givenUp_ = false;
};

std::string whyThereIsNothing(const RecordOptions& options, const Recording& recording) {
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

/// Counters make kernels run one at a time and several times over, so they are read in a run of their own.
void measureKernels(const RecordOptions& options, Recording& timeline, const sigset_t& usersSignalMask) {
  options.say("running the program again, to read its kernels' counters");
  Listener listener;
  Injection injection(options, listener.name());
  injection.set(wire::kCountersVariable, fmt::to_string(fmt::join(countersFor(options.metrics), ",")));
  injection.set(wire::kKernelsVariable, options.kernelsMeasured);
  injection.set(wire::kLaunchesVariable, std::to_string(options.launchesMeasured));
  sigprocmask(SIG_SETMASK, &usersSignalMask, nullptr);  // for the second run to inherit, as the first did
  Program program(options, injection.variables());
  program.start();
  Recording counting([](std::string_view) {});
  CpuSampler none(counting, program.pid(), nullptr, CpuSampler::Extent::Nothing);
  Supervisor(options, listener, program, counting, none, wire::now()).run();
  for (const auto& [kernel, counters] : counting.counters) {
    Measurement& measurement = timeline.run.measurements.emplace_back(kernel, counters.begin()->second.second);
    for (const auto& [name, sum] : counters) measurement.counters[name] = sum.first / static_cast<double>(sum.second);
  }
  timeline.run.properties["Metrics"] = options.metrics;
  timeline.failed |= counting.failed || counting.counters.empty();
  if (counting.failed) {
    for (const std::string& warning : counting.run.warnings) timeline.run.warn(warning);
  } else if (counting.counters.empty()) {
    timeline.run.warn("No kernel was measured: none that was launched outside a graph has the name asked for.");
  }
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
  Listener listener;
  Injection injection(options, listener.name());
  const Duration period = kSecond / options.cpuFrequency;
  const bool usesTimers = options.cpuSampling == true &&
                          (options.cpuMethod == "timer" || (options.cpuMethod.empty() && !PerfEvents::areAllowed()));
  const bool usesPerf = options.cpuSampling != false && !usesTimers;
  const bool watchesThreads = options.cpuSampling != false || options.waits || options.switches;
  if (watchesThreads) injection.set(wire::kSamplingVariable, std::to_string(usesTimers ? period : 0));
  injection.set(wire::kWaitsVariable, options.waits ? "1" : "");
  Program program(options, injection.variables());
  std::unique_ptr<PerfEvents> perf = openPerfEvents(options, program.pid(), {usesPerf ? period : 0, options.switches});
  const std::filesystem::path path = outputPath(options.output, options.command.front(), program.pid());
  TraceFile file(path, options.overwrite);
  options.onStart(program.pid());
  const Time launchedAt = wire::now();
  program.start();

  Recording recording([&](std::string_view bytes) { file.write(bytes); });
  RunInfo& run = recording.run;
  recording.tracesEveryCall = (options.api.empty() || options.api == "all") && options.captureRange.empty() &&
                              options.delay == 0 && !options.duration;
  run.command = options.command;
  run.properties["Recorded by"] = "Kernlane " KERNLANE_VERSION;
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
  Supervisor supervisor(options, listener, program, recording, sampler, launchedAt);
  supervisor.run();

  const int waitStatus = program.waitStatus().value_or(0);
  if (!options.metrics.empty() && recording.cudaStarted && !program.wasInterrupted()) {
    recording.writer.flush();
    measureKernels(options, recording, program.signalMask());
  } else if (!options.metrics.empty()) {
    run.warn("No kernel was measured: the program did not start CUDA, or was stopped.");
    recording.failed = true;
  }
  run.ending =
      supervisor.stopReason() + (supervisor.stopReason().empty() ? "" : ", then ") + describeEnding(waitStatus);
  if (recording.events == 0 && !recording.failed && options.cpuSampling != true)
    run.warn(whyThereIsNothing(options, recording));
  if (recording.dropped > 0) {
    run.warn(fmt::format("{} dropped, for lack of buffer space.", countOf(recording.dropped, "record")));
  }
  run.complete = file.failure().empty();
  recording.writer.finish();

  int status = exitStatusFor(waitStatus);
  if (!file.failure().empty()) run.warn(fmt::format("Part of the trace could not be written: {}.", file.failure()));
  if (status == 0 && (recording.failed || !file.failure().empty())) status = kOwnFailure;
  const std::int64_t events = recording.events + recording.otherEvents + recording.ambientEvents;
  return {status, program.pid(), path, events, run.ending, run.warnings};
}

}  // namespace kernlane::recorder
