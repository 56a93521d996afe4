#include <fmt/format.h>
#include <utf8.h>

#include "model/analysis/totals/distribution.h"
#include "model/analysis/totals/summary.h"
#include "model/reports/reports.h"

namespace kernlane {
namespace {

struct KernelRow : Distribution {
  NameId name{};
  std::string grid;
  std::string block;
};

using TimeBySize = std::map<std::array<std::uint32_t, 3>, Duration>;

std::string costliest(const TimeBySize& sizes) {
  if (sizes.empty()) return {};
  const std::string first = dimensionsText(std::ranges::max_element(sizes, {}, &TimeBySize::value_type::second)->first);
  return sizes.size() == 1 ? first : fmt::format("{} and {} more", first, sizes.size() - 1);
}

std::string bars(const Distribution& spread) {
  const std::u32string letters = utf8::utf8to32(kBarLetters);
  const std::int64_t tallest = std::ranges::max(spread.histogram);
  std::string text;
  for (const std::int64_t count : spread.histogram)
    utf8::append(letters[(count * (std::ssize(letters) - 1) + tallest - 1) / tallest], text);
  return text;
}

}  // namespace

Table kernelsReport(const Analysis& analysis) {
  using Row = const KernelRow&;
  std::map<NameId, std::array<TimeBySize, 2>> sizes;
  for (const TrackTally& part : tallyInScope(analysis, TrackKind::Stream)) {
    const LaunchShape& launch = analysis.trace().catalog.descriptors[part.descriptor].launch;
    auto& [grids, blocks] = sizes[analysis.trace().nameIds[part.descriptor]];
    grids[launch.grid] += part.tally.total;
    blocks[launch.block] += part.tally.total;
  }
  std::vector<KernelRow> rows;
  for (const auto& [name, spread] : analysis.get<Distributions>().byName) {
    if (spread.kind == EventKind::Kernel)
      rows.push_back({spread, name, costliest(sizes[name][0]), costliest(sizes[name][1])});
  }
  std::ranges::stable_sort(rows, std::greater(), [](Row row) { return row.tally.total; });
  return TableOf(analysis.sharedTrace(), std::move(rows))
      .column("name", "Kernel", Unit::Text, [&trace = analysis.trace()](Row row) { return &trace.names[row.name]; })
      .column("calls", "Calls", Unit::Count, [](Row row) { return row.tally.count; })
      .column("min_ns", "Min", Unit::Duration, [](Row row) { return row.tally.shortest; })
      .column("histogram", "Durations", Unit::Bars, bars)
      .column("max_ns", "Max", Unit::Duration, [](Row row) { return row.tally.longest; })
      .column("median_ns", "Median", Unit::Duration, &KernelRow::median)
      .column("p95_ns", "95th", Unit::Duration, &KernelRow::p95)
      .column("median_latency_ns", "Launch to start", Unit::Duration, &KernelRow::medianLatency)
      .column("max_latency_ns", "At worst", Unit::Duration, &KernelRow::longestLatency)
      .column("total_ns", "Total", Unit::Duration, [](Row row) { return row.tally.total; })
      .column("grid", "Grid", Unit::Text, &KernelRow::grid)
      .column("block", "Block", Unit::Text, &KernelRow::block)
      .evidence(&KernelRow::longest);
}

}  // namespace kernlane
