#include "app/cli/nvprof_options.h"

#include <fmt/format.h>

#include <CLI/ExtraValidators.hpp>

#include "app/cli/recording.h"

namespace kernlane::cli {
namespace {

struct OtherFlag {
  const char* names;
  bool takesValue;
  const char* alternative;  ///< Null if it is harmless.
};

constexpr const char* kCounters = "use --metrics, or 'kernlane analyse'";
constexpr const char* kTopology = "use nvidia-smi topo -m";
constexpr const char* kConstructs = "open the trace with 'kernlane view', which has OpenACC and OpenMP rows";
constexpr const char* kCompilerFeedback = "see the compiler's own -Minfo output";

constexpr OtherFlag kOtherFlags[] = {
    {"--profile-child-processes", false, nullptr},
    {"--concurrent-kernels", true, nullptr},
    {"--kernel-latency-timestamps", true, nullptr},
    {"--track-memory-allocations", true, nullptr},
    {"--annotate-mpi", true, nullptr},
    {"--openacc-profiling", true, nullptr},
    {"--openmp-profiling", true, nullptr},
    {"--openacc-summary-mode", true, nullptr},
    {"--device-buffer-size", true, nullptr},
    {"--device-cdp-buffer-size", true, nullptr},
    {"--profiling-semaphore-pool-size", true, nullptr},
    {"--process-name", true, nullptr},
    {"--context-name", true, nullptr},
    {"--stream-name", true, nullptr},
    {"--aggregate-mode", true, nullptr},
    {"--replay-mode", true, nullptr},
    {"--skip-kernel-replay-save-restore", true, nullptr},
    {"--event-collection-mode", true, nullptr},
    {"--continuous-sampling-interval", true, nullptr},
    {"--devices", true, nullptr},
    {"--pc-sampling-period", true, nullptr},
    {"--profile-all-processes", false, "put 'kernlane nvprof' in front of the script that starts the programs"},
    {"--print-dependency-analysis-trace", false,
     "use --dependency-analysis, or show the critical path in 'kernlane view'"},
    {"-e,--events", true, kCounters},
    {"--query-events", false, kCounters},
    {"--analysis-metrics", false, kCounters},
    {"-a,--source-level-analysis", true, kCounters},
    {"--print-nvlink-topology", false, kTopology},
    {"--print-pci-topology", false, kTopology},
    {"--print-openacc-summary", false, kConstructs},
    {"--print-openacc-trace", false, kConstructs},
    {"--print-openacc-constructs", false, kConstructs},
    {"--print-openmp-summary", false, kConstructs},
    {"--cpu-profiling-scope", true, nullptr},
    {"--cpu-profiling-unwind-stack", true, nullptr},
    {"--cpu-profiling-show-library", true, nullptr},
    {"--cpu-profiling-show-ccff", true, kCompilerFeedback},
    {"--cpu-profiling-explain-ccff", true, kCompilerFeedback},
};

void addOtherFlag(CLI::App& command, const OtherFlag& flag) {
  const auto answer = [&flag](const std::string& value) {
    if (flag.alternative != nullptr && value != "off")
      throw CLI::ValidationError(fmt::format("{} is not supported: {}", flag.names, flag.alternative));
  };
  CLI::Option* option = flag.takesValue ? command.add_option_function<std::string>(flag.names, answer)
                                        : command.add_flag_callback(flag.names, [answer] { answer(""); });
  option->group("");
}

}  // namespace

void NvprofOptions::addTo(CLI::App& command) {
  command.option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  const auto addChoice = [&](const char* flag, const std::vector<std::string>& choices, const char* help,
                             const std::function<void(const std::string&)>& set) {
    command.add_option_function<std::string>(flag, set, help)->check(CLI::IsMember(choices));
  };
  const auto addSwitch = [&](const char* flag, const char* help, const std::function<void(bool)>& set) {
    addChoice(flag, {"on", "off"}, help, [set](const std::string& value) { set(value == "on"); });
  };
  record.api = "all";
  record.unifiedMemory = true;
  command.add_option("-o,--export-profile,--output-profile", record.output, "Keep the trace in this file");
  command.add_option("-i,--import-profile", inputs, "Report on a trace of any format")
      ->allow_extra_args(false)
      ->take_all();
  command.add_flag("-f,--force-overwrite", record.overwrite, "Replace the file if it exists");
  command
      .add_option_function<double>(
          "-t,--timeout", [this](double seconds) { record.timeout = static_cast<Duration>(seconds * 1e9); },
          "End the program after this many seconds")
      ->check(numberBetween(0.001, 1e9));
  command.add_option("--log-file", logFile, "Where the tables go: a file, %1 for stdout or %2 for stderr");
  command.add_flag("--quiet", quiet, "Print nothing but errors");
  command.add_flag("--csv", style.csv, "Print tables as CSV");
  addChoice("-u,--normalized-time-unit", {"s", "ms", "us", "ns", "col", "auto"}, "The unit of times",
            [this](const std::string& unit) { style.timeUnit = unit; });
  command.add_flag("-s,--print-summary", summary, "Print the summary, even with -o");
  command.add_flag("--print-summary-per-gpu", summaryPerGpu, "Print a summary for each GPU");
  command.add_flag("--print-gpu-summary", gpuSummary, "Print the summary of GPU work");
  command.add_flag("--print-api-summary", apiSummary, "Print the summary of calls");
  command.add_flag("--print-gpu-trace", gpuTrace, "Print every kernel and copy");
  command.add_flag("--print-api-trace", apiTrace, "Print every call");
  command.add_flag("--dependency-analysis", dependencies, "Print time on the critical path, and waiting time");
  addSwitch("--demangling", "Spell out C++ names", [this](bool on) { style.demangle = on; });
  addSwitch("--cpu-thread-tracing", "Add the thread to the API trace", [this](bool on) { style.threadColumn = on; });
  addSwitch("--profile-from-start", "With off, wait for cudaProfilerStart",
            [this](bool on) { record.captureRange = on ? "" : "profiler"; });
  addSwitch("--system-profiling", "Record power, clocks and temperature", [this](bool on) { record.power = on; });
  addChoice("--profile-api-trace", {"none", "runtime", "driver", "all"}, "Which calls to record",
            [this](const std::string& api) { record.api = api; });
  addChoice("--trace", {"gpu", "api", "gpu,api", "api,gpu"}, "What to record", [this](const std::string& what) {
    if (what == "gpu") record.api = "none";
  });
  addChoice("--unified-memory-profiling", {"per-process-device", "off"}, "Record page faults and migrations",
            [this](const std::string& mode) { record.unifiedMemory = mode != "off"; });
  addSwitch("--cpu-profiling", "Sample the CPU threads' call stacks", [this](bool on) { record.cpuSampling = on; });
  command.add_option_function<std::string>(
      "--cpu-profiling-frequency",
      [this](const std::string& hertz) {
        record.cpuFrequency = static_cast<int>(std::clamp(std::strtol(hertz.c_str(), nullptr, 10), 1L, 10000L));
      },
      "Samples a second, such as 100Hz");
  addChoice("--cpu-profiling-mode", {"flat", "top-down", "bottom-up"}, "The shape of the CPU profile",
            [this](const std::string& mode) { cpu.mode = mode; });
  addChoice("--cpu-profiling-thread-mode", {"separated", "aggregated"}, "A profile for each thread, or one for all",
            [this](const std::string& mode) { cpu.byThread = mode == "separated"; });
  command.add_option("--cpu-profiling-max-depth", cpu.maxDepth, "Levels to print; 0 for all");
  command.add_option("--cpu-profiling-percentage-threshold", cpu.threshold, "Leave out what has less");
  addMetricOptions(command, "-m,--metrics", record);
  for (const OtherFlag& flag : kOtherFlags) addOtherFlag(command, flag);
  command.set_version_flag("-V,--version", "nvprof's command line, by Kernlane " KERNLANE_VERSION);
  command.usage("nvprof [OPTIONS] [PROGRAM [ARGS...]]");
  addProgramArguments(command, record.command);
}

}  // namespace kernlane::cli
