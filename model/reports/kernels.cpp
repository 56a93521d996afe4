#include "model/analysis/totals/distribution.h"
#include "model/reports/reports.h"

namespace kernlane {
namespace {

struct KernelRow : Distribution {
  NameId name{};
};

std::string bars(const Distribution& spread) {
  constexpr std::array kHeights{"·", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  const std::int64_t tallest = std::ranges::max(spread.histogram);
  std::string text;
  for (const std::int64_t count : spread.histogram) text += kHeights[(count * 8 + tallest - 1) / tallest];
  return text;
}

}  // namespace

Table kernelsReport(const Analysis& analysis) {
  using Row = const KernelRow&;
  std::vector<KernelRow> rows;
  for (const auto& [name, spread] : analysis.get<Distributions>().byName) {
    if (spread.kind == EventKind::Kernel) rows.push_back({spread, name});
  }
  std::ranges::stable_sort(rows, std::greater(), [](Row row) { return row.tally.total; });
  return TableOf(analysis.sharedTrace(), std::move(rows))
      .column("name", "Kernel", Unit::Text, [&trace = analysis.trace()](Row row) { return &trace.names[row.name]; })
      .column("calls", "Calls", Unit::Count, [](Row row) { return row.tally.count; })
      .column("min_ns", "Min", Unit::Duration, [](Row row) { return row.tally.shortest; })
      .column("histogram", "Durations", Unit::Text, bars)
      .column("max_ns", "Max", Unit::Duration, [](Row row) { return row.tally.longest; })
      .column("median_ns", "Median", Unit::Duration, &KernelRow::median)
      .column("p95_ns", "95th", Unit::Duration, &KernelRow::p95)
      .column("median_latency_ns", "Launch to start", Unit::Duration, &KernelRow::medianLatency)
      .column("max_latency_ns", "At worst", Unit::Duration, &KernelRow::longestLatency)
      .evidence(&KernelRow::longest);
}

}  // namespace kernlane
