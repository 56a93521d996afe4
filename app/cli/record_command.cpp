#include <unistd.h>

#include <CLI/ExtraValidators.hpp>

#include "app/cli/commands.h"
#include "app/cli/print_guide.h"
#include "app/cli/recording.h"
#include "app/cli/slow_step_trigger.h"
#include "model/records/units.h"

#if KERNLANE_COLLECTOR
#include "collector/recorder/remote/link.h"
#include "collector/recorder/trace/trace_file.h"
#endif

namespace kernlane::cli {
namespace {

struct RecordCommand {
  recorder::RecordOptions record;
  std::string host;
  std::vector<std::string> prefix;
  std::string joined;  ///< The trace that an analysis is for.
};

void addCaptureOptions(CLI::App& command, recorder::RecordOptions& options) {
  const auto addTime = [&](const char* flag, auto& target, const char* help) {
    command.add_option(flag, target, help)->transform(timeWithUnit())->type_name("TIME");
  };
  addTime("-t,--timeout", options.timeout, "End the program after this long, such as 30s");
  addTime("--kill-after", options.killAfter, "Kill a program that takes this long to obey SIGTERM");
  command.add_option("--api", options.api, "Which calls to record; by default, all but those that only ask questions")
      ->check(CLI::IsMember({"all", "none", "runtime", "driver"}));
  addTime("--delay", options.delay, "Begin capture this long after the launch");
  addTime("--duration", options.duration, "End capture after this long, and let the program run on");
  CLI::Option* profilerApi = command.add_flag_callback(
      "--capture-profiler-api", [&options] { options.captureRange = "profiler"; },
      "Capture only between cudaProfilerStart and cudaProfilerStop");
  command
      .add_option_function<std::string>(
          "--capture-range", [&options](const std::string& name) { options.captureRange = "nvtx:" + name; },
          "Capture only within the NVTX ranges of this name")
      ->excludes(profilerApi)
      ->type_name("NAME");
  command.add_flag("--unified-memory", options.unifiedMemory, "Record page faults and migrations");
  command.add_flag("--power", options.power, "Record power, clocks and temperature");
}

/// Returns the options, which need the recorder to be on this machine.
std::vector<CLI::Option*> addFlightOptions(CLI::App& command, recorder::RecordOptions& options) {
  CLI::Option* keep =
      command.add_option("--keep-last", options.keepLast, "Keep only the latest stretch, such as 60s")
          ->transform(timeWithUnit())
          ->check([](const std::string& time) { return time == "0" ? "it must be longer than that" : ""; })
          ->type_name("TIME");
  const auto watchSteps = [&options](double factor) {
    options.findSlowStep = std::bind_front(&SlowStepTrigger::look, std::make_shared<SlowStepTrigger>(factor));
  };
  return {keep, command.add_flag("--paused", options.paused, "Record nothing until 'kernlane control start'"),
          command
              .add_option("--save-when-stalled", options.saveWhenStalled,
                          "Save a copy when the GPU finishes nothing for this long; by default half of --keep-last")
              ->transform(timeWithUnit())
              ->type_name("TIME"),
          command
              .add_option_function<double>("--save-when-slower", watchSteps,
                                           "Save a copy when a step takes N times as long as usual")
              ->check(numberBetween(1.1, 1e6))
              ->type_name("N")
              ->needs(keep)};
}

void addMeasuringOptions(CLI::App& command, recorder::RecordOptions& options) {
  CLI::Option* sampling = command.add_flag_callback(
      "--cpu-sampling", [&options] { options.cpuSampling = true; },
      "Sample the CPU threads' call stacks for the whole run, by timers if need be");
  command
      .add_flag_callback(
          "--no-cpu-sampling", [&options] { options.cpuSampling = false; }, "Take no samples of the CPU")
      ->excludes(sampling);
  command.add_flag_callback(
      "--no-waits", [&options] { options.waits = false; }, "Leave out locks, queues, I/O and sleeps");
  command.add_flag_callback(
      "--no-switches", [&options] { options.switches = false; }, "Leave out when threads get and lose a core");
  command.add_flag_callback(
      "--no-call-stacks", [&options] { options.callStacks = false; }, "Leave out where each CUDA call came from");
  command.add_flag_callback(
      "--no-python", [&options] { options.python = false; }, "Show Python as the interpreter's own functions");
  command.add_flag_callback(
      "--no-tensor-memory", [&options] { options.tensorMemory = false; }, "Leave out what PyTorch's tensors take");
  command.add_flag_callback("--no-mpi", [&options] { options.mpi = false; }, "Leave out the calls to MPI");
  command.add_flag_callback("--no-openmp", [&options] { options.openMp = false; }, "Leave out OpenMP's regions");
  command.add_flag("--operators{names}", "Record PyTorch's operators and modules; =shapes adds their tensors' shapes")
      ->check(CLI::IsMember({"names", "shapes"}))
      ->each([&options](const std::string& what) {
        using enum recorder::RecordOptions::Operators;
        options.operators = what == "shapes" ? Shapes : Names;
      });
  command.add_option("--cpu-frequency", options.cpuFrequency, "Samples for each second of a thread's CPU time")
      ->check(CLI::Range(1, 10000))
      ->capture_default_str();
  command
      .add_option("--cpu-sampling-method", options.cpuMethod,
                  "By default perf where it is allowed, and otherwise timer")
      ->check(CLI::IsMember({"perf", "timer"}));
  command.add_flag("--gpu-sampling", options.gpuSampling, "Sample SM activity and DRAM throughput over time");
  command.add_option("--gpu-frequency", options.gpuFrequency, "Those samples for each second")
      ->check(CLI::Range(10, 10000))
      ->capture_default_str();
  command.add_flag("--source-lines", options.sourceLines,
                   "Sample inside kernels, run again to count their instructions, and store their source and SASS");
  addMetricOptions(command, "--metrics", options);
  command.add_option("--launch-count", options.launchesMeasured, "Launches to measure of each kernel")
      ->check(CLI::PositiveNumber)
      ->capture_default_str();
}

#if KERNLANE_COLLECTOR
/// The command line again, without what is meant for this machine.
std::vector<std::string> argumentsForHost(const CLI::App& command, const RecordCommand& options) {
  const std::vector<std::string>& program = options.record.command;
  std::vector<std::string> words;
  // What `analyse` implies is not on its command line.
  if (options.record.sourceLines && command.count("--source-lines") == 0) words.emplace_back("--source-lines");
  if (!options.record.metrics.empty() && command.count("--metrics") == 0)
    words.push_back("--metrics=" + options.record.metrics);
  for (const CLI::Option* option : command.get_options()) {
    const std::string name = option->get_name();
    if (option->get_positional() || name == "--host" || name == "--prefix" || name == "--output" || name == "--force" ||
        name == "--trace")
      continue;
    for (const std::string& value : option->results()) {
      words.push_back(option->get_expected_min() == 0 && value == "true"
                          ? name
                          : name + "=" + value + (option->get_type_name() == "TIME" ? "ns" : ""));
    }
  }
  words.emplace_back("--");
  words.insert(words.end(), program.begin(), program.end());
  return words;
}

std::pair<Exit, std::string> recordRemotely(const CLI::App& command, const RecordCommand& options) try {
  const std::string file = recorder::outputPath(options.record.output, options.record.command.front(), getpid());
  const remote::Outcome outcome = remote::recordOn(
      {options.host, options.prefix, argumentsForHost(command, options), file, options.record.overwrite},
      programFolder().parent_path());
  if (outcome.hasTrace) say("the trace has been moved here, to " + file);
  return {{outcome.status, outcome.endedByCtrlC}, outcome.hasTrace ? file : ""};
} catch (const std::exception& error) {
  say(error.what());
  throw Exit{recorder::kOwnFailure};
}

void addServe(CLI::App& app) {
  const auto words = std::make_shared<std::array<std::vector<std::string>, 2>>();
  CLI::App& command = *app.add_subcommand("serve", "The host's end of record --host")->group("");
  command.add_option("--prefix", (*words)[0])->allow_extra_args(false);
  addProgramArguments(command, (*words)[1]);
  command.final_callback(
      [words] { throw Exit{remote::serve((*words)[0], programFolder() / "kernlane", (*words)[1])}; });
}
#endif

/// Returns how to exit, and the trace's name if there is one.
std::pair<Exit, std::string> run([[maybe_unused]] const CLI::App& command, RecordCommand& options) {
  if (options.record.command.empty()) throw CLI::ValidationError("name a program: " + command.get_usage());
#if KERNLANE_COLLECTOR
  if (!options.host.empty()) return recordRemotely(command, options);
#endif
  options.record.say = say;
  const recorder::RecordResult result = recordOrExit(options.record);
  for (const std::string& warning : result.warnings) say(warning);
  say(fmt::format("the program {}{}; {} in {}",
                  result.ending.starts_with("killed") || result.ending.starts_with("stopped") ? "was " : "",
                  result.ending, countOf(result.events, "event"), result.file.string()));
  return {{result.status, result.endedByCtrlC}, result.file};
}

std::shared_ptr<RecordCommand> addOptions(CLI::App& command) {
  auto options = std::make_shared<RecordCommand>();
  recorder::RecordOptions& record = options->record;
  command.add_option("-o,--output", record.output, "The trace's name; %p, %h and %q{VAR} are replaced")
      ->type_name("FILE");
  command.add_flag("-f,--force", record.overwrite, "Replace the file if it exists");
  addCaptureOptions(command, record);
  [[maybe_unused]] const std::vector<CLI::Option*> localOnly = addFlightOptions(command, record);
  addMeasuringOptions(command, record);
  command.add_option("--directory", record.directory, "Start the program there");
  command.add_option("--env", record.environment, "Set a variable for the program")
      ->allow_extra_args(false)
      ->type_name("NAME=VALUE")
      ->check([](const std::string& entry) {
        return entry.find('=') != std::string::npos && entry[0] != '=' ? "" : "write it as NAME=VALUE";
      });
  command.add_flag("--keep-credentials", record.keepsCredentials,
                   "Store the command line with its tokens and passwords");
  command.add_flag("--line-buffered", record.lineBuffered, "Have the program print line by line, even into a pipe");
  addProgramArguments(command, record.command);
#if KERNLANE_COLLECTOR
  CLI::Option* host = command.add_option("--host", options->host, "Run it there through ssh, and write the trace here");
  command
      .add_option("--prefix", options->prefix, "One word of a launcher on that host, such as srun; repeat it for more")
      ->allow_extra_args(false)
      ->needs(host);
  for (CLI::Option* option : localOnly) option->excludes(host);
#endif
  return options;
}

}  // namespace

void addRecord(CLI::App& app) {
  CLI::App& command = *app.add_subcommand("record", "Run a program and write its trace");
  command.usage("kernlane record [OPTIONS] [--] PROGRAM [ARGS...]");
  const std::shared_ptr<RecordCommand> options = addOptions(command);
  options->record.printsResults = false;
  command.final_callback([options, &command] { throw run(command, *options).first; });
#if KERNLANE_COLLECTOR
  addServe(app);
#endif
}

void addAnalyse(CLI::App& app) {
  CLI::App& command =
      *app.add_subcommand("analyse", "Record a program, look inside its kernels, and say what bounds them");
  command.usage("kernlane analyse [--kernels TEXT] [--trace FILE] [record's options] [--] PROGRAM [ARGS...]");
  const std::shared_ptr<RecordCommand> options = addOptions(command);
  command
      .add_option("--trace", options->joined, "Write this earlier trace's timeline, with what is found, as the output")
      ->type_name("FILE");
  command.final_callback([options, &command] {
    const TracePtr earlier = options->joined.empty() ? nullptr : openTraces({options->joined});
#if KERNLANE_COLLECTOR
    const recorder::RecordOptions& record = options->record;
    if (std::error_code absent;
        earlier && !record.output.empty() &&
        std::filesystem::equivalent(options->joined, recorder::outputPath(record.output, "", getpid()), absent))
      throw CLI::ValidationError("the output would replace --trace: give it another name");
#endif
    options->record.sourceLines = true;
    if (options->record.metrics.empty()) options->record.metrics = "all";
    const auto [exit, file] = run(command, *options);
    if (!exit.byCtrlC && std::filesystem::exists(file)) printGuide(file, earlier);
    throw Exit(exit);
  });
}

}  // namespace kernlane::cli
