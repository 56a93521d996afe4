#include <fmt/format.h>

#include <iostream>

#include "app/cli/commands.h"
#include "model/analysis/answers/verdict.h"
#include "model/export/overview.h"
#include "model/export/table_output.h"
#include "model/import/load_trace.h"
#include "model/records/names.h"
#include "model/reports/many_files.h"

namespace kernlane::cli {
namespace {

struct ReportOptions {
  std::vector<std::string> words;
  ScopeOptions scope;
  FormatOption format;
};

std::string listOfReports() {
  std::string list = "Reports:";
  for (const Report& report : allReports()) list += fmt::format("\n  {}: {}", report.name, report.rowsAre);
  return list;
}

constexpr std::size_t kMostInOneTimeline = 8;

void reportOnMany(const Report& report, const FoundTraces& found, const ReportOptions& options) {
  for (const std::string& warning : found.warnings) say(warning);
  options.format.print(reportFileByFile(report, [&](const std::function<void(const Analysis&)>& visit) {
    for (const std::filesystem::path& file : found.files) {
      const TracePtr trace = openTraces({file.string()});
      sayWarnings(*trace, true);
      visit(Analysis(trace, options.scope.resolve(*trace)));
    }
  }));
}

void runReport(const ReportOptions& options) {
  const std::string& first = options.words.front();
  const Report* report = findReport(first);
  const std::vector files(options.words.begin() + (report != nullptr ? 1 : 0), options.words.end());
  if (files.empty()) throw CLI::ValidationError(fmt::format("name a trace: kernlane report {} FILE", first));
  const bool looksLikeName = first.find_first_of("./") == std::string::npos && !std::filesystem::exists(first);
  if (report == nullptr && files.size() > 1 && looksLikeName) {
    throw CLI::ValidationError(fmt::format("'{}' is neither a report nor a file. {}", first, listOfReports()));
  }
  if (report == nullptr && !options.format.isForPeople()) {
    throw CLI::ValidationError("the overview is for reading; for CSV or JSON, name a report. " + listOfReports());
  }

  const FoundTraces found = expandFolders({files.begin(), files.end()});
  if (found.files.size() > kMostInOneTimeline && !options.scope.thread)
    return reportOnMany(report != nullptr ? *report : *findReport("ranks"), found, options);
  const TracePtr trace = openTraces(files);
  const Analysis analysis(trace, options.scope.resolve(*trace));
  if (first != "info") sayWarnings(*trace);
  if (report == nullptr) {
    writeOverview(analysis, std::cout);
  } else if (options.format.isForPeople() && (first == "info" || first == "guide")) {
    writeRecords(report->make(analysis), std::cout);
  } else if (options.format.isForPeople() && first == "findings") {
    writeFindings(analysis, std::cout);
  } else if (options.format.isForPeople() && first == "verdict") {
    std::cout << printable(analysis.get<Verdict>().text) << '\n';
  } else {
    options.format.print(report->make(analysis));
  }
}

}  // namespace

void addReport(CLI::App& app) {
  const auto options = std::make_shared<ReportOptions>();
  CLI::App& command = *app.add_subcommand("report", "Print a report on traces, or with no report named, an overview");
  command.add_option("arguments", options->words, "A report's name if wanted, then the files")
      ->required()
      ->type_name("[NAME] FILE");
  options->scope.addThreadTo(command);
  options->scope.addRangeTo(command);
  options->format.addTo(command);
  command.footer(listOfReports());
  command.callback([options] { runReport(*options); });
}

}  // namespace kernlane::cli
