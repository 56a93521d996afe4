#include <fmt/ranges.h>

#include <fstream>
#include <iostream>
#include <sstream>

#include "app/cli/commands.h"
#include "app/cli/nvprof_options.h"
#include "app/cli/recording.h"
#include "model/export/nvprof/nvprof_reports.h"
#include "model/records/credentials.h"
#include "model/records/error.h"
#include "model/records/names.h"
#include "model/system/name_patterns.h"
#include "model/system/temporary_folder.h"

namespace kernlane::cli {
namespace {

class NvprofRun {
 public:
  explicit NvprofRun(NvprofOptions options) : options_(std::move(options)) {}

  Exit run() {
    if (options_.inputs.empty() == options_.record.command.empty())
      throw CLI::ValidationError("name a program to run, or a trace with -i");
    if (options_.inputs.empty()) return profile();
    if (!options_.record.output.empty())
      throw CLI::ValidationError("-o needs a program; to convert a trace, use 'kernlane export'");
    const TracePtr trace = openTraces(options_.inputs);
    openLog(0);
    printResults(trace);
    return {0};
  }

 private:
  std::ostream& log() { return options_.logFile == "%1" ? std::cout : options_.logFile == "%2" ? std::clog : logFile_; }

  void openLog(int pid) {
    if (&log() != &logFile_) return;
    const std::string name = expandPatterns(options_.logFile, pid);
    for (const std::string& input : options_.inputs) {
      if (std::error_code absent; std::filesystem::equivalent(name, input, absent))
        throw Error("the log {} is the trace itself", name);
    }
    if (name.ends_with(".klane") && std::filesystem::exists(name))
      throw Error("the log would replace the trace {}", name);
    logFile_.open(name);
    if (!logFile_) throw Error("the log {} is not writable", name);
  }

  void note(const std::string& text) {
    if (!options_.quiet)
      log() << options_.style.prefix << ' ' << printable(text) << std::endl;  // NOLINT(performance-avoid-endl)
  }

  Exit profile() {
    const TemporaryFolder scratch;
    recorder::RecordOptions record = options_.record;
    const std::string command = fmt::to_string(fmt::join(hideCredentials(record.command), " "));
    if (record.output.empty()) record.output = scratch.path() / "%p.klane";
    record.say = say;
    record.onStart = [&](int pid) {
      options_.style.prefix = fmt::format("=={}==", pid);
      openLog(pid);
      note(fmt::format("NVPROF is profiling process {}, command: {}", pid, command));
    };
    const recorder::RecordResult result = recordOrExit(record);
    if (options_.record.output.empty() || wantsAnyTable()) {
      note("Profiling application: " + command);
      printResults(openTraces({result.file}));
    } else {
      for (const std::string& warning : result.warnings) note("Warning: " + warning);
    }
    if (options_.quiet && result.status == recorder::kOwnFailure) std::ranges::for_each(result.warnings, say);
    if (!options_.record.output.empty()) note("Generated result file: " + result.file.string());
    return {result.status, result.endedByCtrlC};
  }

  bool wantsAnyTable() const {
    const NvprofOptions& o = options_;
    return o.summary || o.summaryPerGpu || o.gpuSummary || o.apiSummary || o.gpuTrace || o.apiTrace || o.dependencies;
  }

  void printResults(const TracePtr& trace) {
    const NvprofOptions& o = options_;
    if (o.quiet) return;
    const Analysis analysis(trace);
    const bool isTrace = o.gpuTrace || o.apiTrace;
    const bool isPartial = o.gpuSummary || o.apiSummary;
    const bool isWhole = o.summary || (!isTrace && !isPartial && !o.summaryPerGpu);
    note("Profiling result:");
    if (o.summaryPerGpu) nvprof::printSummaryPerGpu(analysis, o.style, log());
    if (isWhole || isPartial)
      nvprof::printSummary(analysis, o.style, {isWhole || o.gpuSummary, isWhole || o.apiSummary}, log());
    if (isTrace) nvprof::printTrace(analysis, o.style, {o.gpuTrace, o.apiTrace}, log());
    if (isWhole) nvprof::printRanges(analysis, o.style, log());
    if (isWhole || o.summaryPerGpu) nvprof::printUnifiedMemory(analysis, o.style, log());
    nvprof::printMetrics(analysis, o.style, log());
    nvprof::printCpuProfile(analysis, o.style, o.cpu, log());
    if (o.dependencies) nvprof::printDependencies(analysis, o.style, log());
    // After the tables, since scripts count the lines before them.
    for (const Source& source : trace->sources) {
      for (const std::string& warning : source.run.warnings) note("Warning: " + warning);
    }
    if (!log().flush()) throw Error("the log could not be written");
  }

  NvprofOptions options_;
  std::ofstream logFile_;
};

}  // namespace

void addNvprof(CLI::App& app) {
  const auto options = std::make_shared<NvprofOptions>();
  CLI::App& command = *app.add_subcommand("nvprof", "Stand in for nvprof, with its flags and tables");
  options->addTo(command);
  command.final_callback([options] {
    if (const Exit exit = NvprofRun(*options).run(); exit.status != 0) throw Exit{exit};
  });
}

}  // namespace kernlane::cli
