#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "model/analysis/kernels/guide.h"
#include "model/records/units.h"
#include "model/reports/place_columns.h"
#include "model/reports/reports.h"

namespace kernlane {
namespace {

/// A line, or one instruction of it.
struct CodeRow {
  std::shared_ptr<const SampledKernel> kernel;
  CodeLine line;
  InstructionTally tally;
  const Instruction* instruction = nullptr;
};

TableOf<CodeRow> codeTable(const Analysis& analysis, std::vector<CodeRow> rows) {
  const auto stall = [](std::string_view StallKind::* field) {
    return [field](const CodeRow& row) {
      return leadingStall(row.tally) ? kStalls[indexOf(*leadingStall(row.tally))].*field : std::string_view();
    };
  };
  TableOf table(analysis.sharedTrace(), std::move(rows));
  table.column("name", "Kernel", Unit::Text, [](const CodeRow& row) { return &row.kernel->name; });
  addPlaceColumns(table, "Where",
                  [](const CodeRow& row) { return Place{{}, row.kernel->pathOf(row.line), row.line.line}; })
      .column("share", "Share", Unit::Share,
              [](const CodeRow& row) { return row.tally.samples() / std::max(row.kernel->total.samples(), 1.0); })
      .column("samples", "", Unit::Count, [](const CodeRow& row) { return std::llround(row.tally.samples()); })
      .column("stall", "", Unit::Text, stall(&StallKind::name))
      .column("stall_meaning", "Mostly", Unit::Text, stall(&StallKind::meaning))
      .column("waste", "Waste", Unit::Text, [](const CodeRow& row) { return wasteIn(row.tally); });
  for (const auto& [key, count] : {std::pair("warps", Count::Warps),
                                   {"lanes", Count::Lanes},
                                   {"sectors", Count::Sectors},
                                   {"ideal_sectors", Count::IdealSectors},
                                   {"shared_passes", Count::SharedPasses},
                                   {"ideal_shared_passes", Count::IdealSharedPasses},
                                   {"local_sectors", Count::LocalSectors}}) {
    table.column(key, "", Unit::Count, [count](const CodeRow& row) {
      return row.kernel->wasCounted() ? std::optional(row.tally.counts[indexOf(count)]) : std::nullopt;
    });
  }
  return table;
}

}  // namespace

Table guideReport(const Analysis& analysis) {
  using Guide = const KernelGuide&;
  const auto sentences = [](const auto& items, auto word) {
    std::vector<std::string> all;
    std::ranges::transform(items, std::back_inserter(all), word);
    return all;
  };
  return TableOf(analysis.sharedTrace(), kernelGuides(analysis.trace()))
      .column("name", "Kernel", Unit::Text, [](Guide guide) { return &guide.name; })
      .column("bound", "", Unit::Text,
              [](Guide guide) { return guide.nearness() ? limitOf(*guide.counters)->name : ""; })
      .column("share_of_limit", "", Unit::Share, &KernelGuide::nearness)
      .column("text", "Verdict", Unit::Text, &KernelGuide::verdict)
      .column("stalls", "Warps are", Unit::Text,
              [=](Guide guide) {
                return sentences(guide.stalls(), [](const auto& stall) {
                  return fmt::format("{} {}", formatShare(stall.second), kStalls[indexOf(stall.first)].meaning);
                });
              })
      .column("memory", "Traffic", Unit::Text, [=](Guide guide) {
        return sentences(guide.flows(), [](const KernelGuide::Flow& flow) {
          return fmt::format("{}: {} read, {} written", flow.name, formatBytes(std::llround(flow.read)),
                             formatBytes(std::llround(flow.written)));
        });
      });
}

Table sourceReport(const Analysis& analysis) {
  std::vector<CodeRow> rows;
  for (SampledKernel& each : sampledKernels(analysis.trace())) {
    const auto kernel = std::make_shared<const SampledKernel>(std::move(each));
    for (const auto& [line, tally] : hotLines(*kernel)) rows.push_back({kernel, line, tally});
  }
  return codeTable(analysis, std::move(rows)).column("text", "Source", Unit::Text, [](const CodeRow& row) {
    return row.line.line == 0 ? "(no line: compile with -lineinfo)"
                              : absl::StripAsciiWhitespace(row.kernel->textOf(row.line));
  });
}

Table instructionsReport(const Analysis& analysis) {
  std::vector<CodeRow> rows;
  for (SampledKernel& each : sampledKernels(analysis.trace())) {
    const auto kernel = std::make_shared<const SampledKernel>(std::move(each));
    for (std::size_t i = 0; const Instruction& instruction : kernel->code->instructions)
      rows.push_back({kernel, kernel->ownLines[i++], instruction.tally, &instruction});
  }
  return codeTable(analysis, std::move(rows))
      .column("offset", "Offset", Unit::Text,
              [](const CodeRow& row) { return fmt::format("{:04x}", row.instruction->offset); })
      .column("text", "SASS", Unit::Text, [](const CodeRow& row) { return row.instruction->text; });
}

}  // namespace kernlane
