#include "app/cli/recording.h"

#include <iostream>

#include "app/cli/commands.h"
#include "model/records/metrics.h"

#if KERNLANE_COLLECTOR
#include "collector/recorder/session/record.h"
#endif

namespace kernlane::cli {

void addProgramArguments(CLI::App& command, std::vector<std::string>& words) {
  // Taken as they are: an option's values would be split if they looked like "[a,b]".
  command.prefix_command();
  command.parse_complete_callback([&command, &words] {
    words = command.remaining();
    const bool isMarked = !words.empty() && words.front() == "--";
    if (isMarked) words.erase(words.begin());
    if (!isMarked && !words.empty() && words.front().starts_with('-'))
      throw CLI::ValidationError("unknown option " + words.front());
  });
}

void addMetricOptions(CLI::App& command, const char* flag, recorder::RecordOptions& options) {
  command.add_option(flag, options.metrics, "Run the program a second time to read these hardware counters, or all")
      ->check([](const std::string& list) {
        try {
          countersFor(list);
          return std::string();
        } catch (const Error& error) {
          return std::string(error.what());
        }
      })
      ->type_name("LIST");
  command.add_option("--kernels", options.kernelsMeasured, "Measure only kernels whose names hold this")
      ->type_name("TEXT");
  command.add_flag_callback(
      "--query-metrics",
      [] {
        for (const Metric& metric : allMetrics()) std::cout << fmt::format("{:<34}{}\n", metric.name, metric.meaning);
        std::cout << "\nNVIDIA's own names work too, such as dram__bytes.sum: 'ncu --query-metrics' lists them.\n";
        throw Exit{0};
      },
      "List the metrics");
}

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

}  // namespace kernlane::cli
