#include <CLI/ExtraValidators.hpp>

#include "app/cli/commands.h"
#include "app/cli/recording.h"
#include "model/records/units.h"

namespace kernlane::cli {

recorder::RecordResult recordOrExit(recorder::RecordOptions options) {
  try {
    options.libraries = programFolder().parent_path() / "lib" / "kernlane";
#if KERNLANE_COLLECTOR
    return recorder::record(options);
#else
    throw Error("this build has no collector: it only reads traces");
#endif
  } catch (const recorder::LaunchError& error) {
    options.say(error.what());
    throw Exit{error.status};
  } catch (const std::exception& error) {
    options.say(error.what());
    throw Exit{recorder::kOwnFailure};
  }
}

void addRecord(CLI::App& app) {
  const auto options = std::make_shared<recorder::RecordOptions>();
  CLI::App& command = *app.add_subcommand("record", "Run a program and write its trace");
  const auto addTime = [&](const char* flag, auto& target, const char* help) {
    command.add_option(flag, target, help)->transform(timeWithUnit())->type_name("TIME");
  };
  command.add_option("-o,--output", options->output, "The trace's name; %p, %h and %q{VAR} are replaced")
      ->type_name("FILE");
  command.add_flag("-f,--force", options->overwrite, "Replace the file if it exists");
  addTime("-t,--timeout", options->timeout, "End the program after this long, such as 30s");
  addTime("--kill-after", options->killAfter, "Kill a program that takes this long to obey SIGTERM");
  command.add_option("--api", options->api, "Which calls to record; by default, all but those that only ask questions")
      ->check(CLI::IsMember({"all", "none", "runtime", "driver"}));
  addTime("--delay", options->delay, "Begin capture this long after the launch");
  addTime("--duration", options->duration, "End capture after this long, and let the program run on");
  CLI::Option* profilerApi = command.add_flag_callback(
      "--capture-profiler-api", [options] { options->captureRange = "profiler"; },
      "Capture only between cudaProfilerStart and cudaProfilerStop");
  command
      .add_option_function<std::string>(
          "--capture-range", [options](const std::string& name) { options->captureRange = "nvtx:" + name; },
          "Capture only within the NVTX ranges of this name")
      ->excludes(profilerApi)
      ->type_name("NAME");
  command.add_flag("--unified-memory", options->unifiedMemory, "Record page faults and migrations");
  command.add_flag("--power", options->power, "Record power, clocks and temperature");
  command.add_flag("--line-buffered", options->lineBuffered, "Have the program print line by line, even into a pipe");
  command.add_option("program", options->command, "The program and its arguments")->required();
  command.positionals_at_end();

  command.callback([options] {
    options->say = say;
    const recorder::RecordResult result = recordOrExit(*options);
    for (const std::string& warning : result.warnings) say(warning);
    say(fmt::format("the program {}{}; {} in {}",
                    result.ending.starts_with("killed") || result.ending.starts_with("stopped") ? "was " : "",
                    result.ending, countOf(result.events, "event"), result.file.string()));
    throw Exit{result.status};
  });
}

}  // namespace kernlane::cli
