#include "model/export/overview.h"

#include <fmt/ranges.h>

#include <array>
#include <future>

#include "model/analysis/answers/findings.h"
#include "model/analysis/answers/verdict.h"
#include "model/export/table_output.h"
#include "model/records/names.h"
#include "model/records/units.h"
#include "model/reports/reports.h"

namespace kernlane {

void writeFindings(const Analysis& analysis, std::ostream& out, std::size_t limit) {
  const std::vector<Finding> findings = analysis.get<Findings>().shown();
  if (findings.empty()) out << "No rule found anything to change.\n";
  for (std::size_t i = 0; i < std::min(limit, findings.size()); ++i) {
    const Finding& finding = findings[i];
    const std::string thread = plainText(threadCell(analysis.trace(), finding.thread));
    out << fmt::format("{}{:>2}. {}  [{}{}]\n", i == 0 ? "" : "\n", i + 1, printable(finding.title), finding.rule,
                       thread.empty() ? "" : (thread.starts_with("thread ") ? ", " : ", thread ") + printable(thread));
    for (const std::string& line : {finding.worth, finding.detail, finding.advice}) {
      out << "    " << printable(line) << '\n';
    }
  }
  if (findings.size() > limit) out << fmt::format("\nand {} more: kernlane report findings\n", findings.size() - limit);
}

void writeOverview(const Analysis& analysis, std::ostream& out) {
  constexpr std::size_t kFindings = 3;
  constexpr std::size_t kRows = 16;
  const Trace& trace = analysis.trace();
  // The verdict's passes follow one another, and leave a core free for these.
  auto tables = std::async(trace.eventCount() > 0 ? std::launch::async : std::launch::deferred, [&] {
    const Table summary = summaryReport(analysis);
    const Table ranges = rangesReport(analysis);
    const Table collectives = collectivesReport(analysis);
    return std::array{std::pair("Summary", summary), std::pair("Threads", threadsReport(analysis)),
                      std::pair("Collectives and messages", collectives),
                      std::pair(collectives.rows > 0 ? "Ranges and calls between ranks" : "NVTX ranges", ranges)};
  });
  if (trace.eventCount() > 0) out << printable(analysis.get<Verdict>().text) << "\n\n";
  for (const Source& source : trace.sources) {
    const std::string title =
        source.run.command.empty() ? source.path : fmt::to_string(fmt::join(source.run.command, " "));
    out << fmt::format("{}: {} over {}{}{}\n", printable(title), countOf(source.events, "event"),
                       formatDuration(source.span.length()), source.run.ending.empty() ? "" : ", ",
                       printable(source.run.ending));
  }
  for (const Gpu& gpu : trace.gpus) out << printable(gpu.label) << '\n';
  if (trace.eventCount() == 0) return;

  out << "\nFindings\n";
  writeFindings(analysis, out, kFindings);
  for (const auto& [title, table] : tables.get()) {
    if (table.rows == 0) continue;
    out << '\n' << title << '\n';
    writeText(table, out, kRows);
  }
}

}  // namespace kernlane
