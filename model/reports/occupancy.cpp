#include "model/analysis/totals/occupancy.h"

#include "model/analysis/totals/summary.h"
#include "model/reports/reports.h"

namespace kernlane {
namespace {

struct ShapeRow {
  TrackTally example;
  LaunchShape launch;
  Tally tally;
  std::optional<Occupancy> occupancy;
  std::optional<double> theoretical;
};

}  // namespace

Table occupancyReport(const Analysis& analysis) {
  using Row = const ShapeRow&;
  const Trace& trace = analysis.trace();
  std::vector<ShapeRow> rows;
  std::map<std::tuple<NameId, LaunchShape, std::uint16_t, std::string_view>, std::size_t> positions;
  for (const TrackTally& part : tallyInScope(analysis, TrackKind::Stream)) {
    const Descriptor& kernel = trace.catalog.descriptors[part.descriptor];
    if (kernel.kind != EventKind::Kernel) continue;
    const Device& device = trace.catalog.devices[trace.key(part.track).device];
    const auto [entry, added] = positions.try_emplace(
        {trace.nameIds[part.descriptor], kernel.launch, kernel.loggedOccupancy, device.name}, rows.size());
    if (added) {
      ShapeRow& row = rows.emplace_back(part, kernel.launch, Tally(), occupancyOf(device, kernel));
      if (row.occupancy) row.theoretical = row.occupancy->theoretical;
      if (kernel.loggedOccupancy != 0) row.theoretical = kernel.loggedOccupancy / 1000.0;
    }
    rows[entry->second].tally.add(part.tally);
  }
  std::ranges::stable_sort(rows, std::greater(), [](Row row) { return row.tally.total; });

  const auto ifKnown = [](auto get) {
    return [get](Row row) { return row.occupancy ? toValue(std::invoke(get, *row.occupancy)) : Value(); };
  };
  return TableOf(analysis.sharedTrace(), std::move(rows))
      .column("name", "Kernel", Unit::Text, [&trace](Row row) { return &trace.name(row.example.descriptor); })
      .column("theoretical", "Occupancy", Unit::Ratio, &ShapeRow::theoretical)
      .column("limiter", "Limiter", Unit::Text, ifKnown([](const Occupancy& o) { return limiterName(o.limiter); }))
      .column("blocks_per_sm", "Blocks/SM", Unit::Count, ifKnown(&Occupancy::blocksPerSm))
      .column("lane_use", "Lanes used", Unit::Share, ifKnown(&Occupancy::laneUse))
      .column("grid", "Grid", Unit::Text, [](Row row) { return dimensionsText(row.launch.grid); })
      .column("block", "Block", Unit::Text, [](Row row) { return dimensionsText(row.launch.block); })
      .column("registers", "Registers", Unit::Count, [](Row row) { return row.launch.registers; })
      .column("shared_bytes", "Shared", Unit::Bytes, [](Row row) { return BlockDemand::of(row.launch).shared; })
      .column("calls", "Calls", Unit::Count, [](Row row) { return row.tally.count; })
      .column("total_ns", "Total", Unit::Duration, [](Row row) { return row.tally.total; })
      .evidence([&trace, range = analysis.scope().range](Row row) { return findLongest(trace, row.example, range); });
}

}  // namespace kernlane
