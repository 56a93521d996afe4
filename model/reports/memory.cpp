#include "model/records/frameworks.h"
#include "model/reports/place_columns.h"
#include "model/reports/reports.h"

namespace kernlane {
namespace {

struct MemoryRow {
  const Device* device = nullptr;
  std::int64_t allocations = 0;
  std::int64_t frees = 0;
  std::int64_t inUse = 0;
  Sample peak;
  std::optional<std::int64_t> tensorPeak;
  std::optional<std::int64_t> reservedPeak;
};

void addAllocations(const Analysis& analysis, TrackId track, MemoryRow& row) {
  const TimeRange range = analysis.scope().range;
  for (const Sample& change : analysis.trace().tracks[track].samples) {
    if (change.time >= range.end) break;
    row.inUse += change.value;
    if (change.time < range.begin || row.inUse > row.peak.value)
      row.peak = {std::max(change.time, analysis.window().begin), row.inUse};
    if (change.time >= range.begin) ++(change.value < 0 ? row.frees : row.allocations);
  }
}

std::vector<MemoryRow> memoryRows(const Analysis& analysis) {
  const Trace& trace = analysis.trace();
  std::vector<MemoryRow> rows;
  for (const TrackId track : trace.tracksOf(TrackKind::Allocations))
    addAllocations(analysis, track, rows.emplace_back(&trace.catalog.devices[trace.key(track).device]));
  const std::size_t withAllocations = rows.size();
  for (const TrackId track : trace.tracksOf(TrackKind::TensorBytes)) {
    const std::span<const Sample> readings = trace.tracks[track].readingsIn(analysis.scope().range);
    if (readings.empty()) continue;
    const Device* device = &trace.catalog.devices[trace.key(track).device];
    const auto position = static_cast<std::size_t>(std::ranges::find(rows, device, &MemoryRow::device) - rows.begin());
    MemoryRow& row = position < rows.size() ? rows[position] : rows.emplace_back(device);
    const Sample peak = std::ranges::max(readings, {}, &Sample::value);
    const bool isTensors = trace.catalog.strings[trace.key(track).name] == kTensorsRow;
    (isTensors ? row.tensorPeak : row.reservedPeak) = peak.value;
    if (isTensors && position >= withAllocations) row.peak = {std::max(peak.time, analysis.window().begin), peak.value};
  }
  return rows;
}

struct TensorRow {
  DeviceId device{};
  std::string_view moment;
  Time time = 0;
  Place place;
  std::uint64_t bytes = 0;
};

}  // namespace

Table memoryReport(const Analysis& analysis) {
  using Row = const MemoryRow&;
  const Trace& trace = analysis.trace();
  const bool hasTensors = !trace.tracksOf(TrackKind::TensorBytes).empty();
  return TableOf(analysis.sharedTrace(), memoryRows(analysis))
      .column("device", "GPU", Unit::Id, [](Row row) { return row.device->ordinal; })
      .column("pid", "Pid", Unit::Id, [&trace](Row row) { return trace.catalog.processes[row.device->process].pid; })
      .column("peak_bytes", "Peak", Unit::Bytes, [](Row row) { return row.peak.value; })
      .column("peak_ns", "Reached at", Unit::Time,
              [&trace](Row row) { return TimeRange{trace.span.begin, row.peak.time}.length(); })
      .column("allocations", "Allocations", Unit::Count, &MemoryRow::allocations)
      .column("frees", "Frees", Unit::Count, &MemoryRow::frees)
      .column("unfreed_bytes", "Never freed", Unit::Bytes, [](Row row) { return std::max<std::int64_t>(row.inUse, 0); })
      .column("tensor_peak_bytes", hasTensors ? "Peak of tensors" : "", Unit::Bytes, &MemoryRow::tensorPeak)
      .column("tensor_reserved_bytes", hasTensors ? "Reserved for them" : "", Unit::Bytes, &MemoryRow::reservedPeak);
}

Table tensorsReport(const Analysis& analysis) {
  using Row = const TensorRow&;
  const Trace& trace = analysis.trace();
  std::map<std::tuple<DeviceId, std::string_view, Place>, TensorRow> byLine;
  for (const TrackId track : trace.tracksOf(TrackKind::LiveTensors)) {
    if (!analysis.scope().includes(trace.key(track).thread)) continue;
    trace.forEach(track, TimeRange::all(), [&](EventRef ref, const Event& live) {
      if (!analysis.scope().range.contains(live.end())) return;
      const TensorRow row{trace.key(track).device, trace.name(live.descriptor).full, live.end(),
                          wholeStackOf(analysis, ref).place(trace)};
      byLine.try_emplace({row.device, row.moment, row.place}, row).first->second.bytes += trace.descriptor(live).bytes;
    });
  }
  std::vector<TensorRow> rows;
  std::ranges::copy(byLine | std::views::values, std::back_inserter(rows));
  std::ranges::stable_sort(rows, {}, [](Row row) { return std::tuple(row.device, row.moment, ~row.bytes); });
  TableOf table(analysis.sharedTrace(), std::move(rows));
  table.column("device", "GPU", Unit::Id, [&trace](Row row) { return trace.catalog.devices[row.device].ordinal; })
      .column("pid", "", Unit::Id,
              [&trace](Row row) { return trace.catalog.processes[trace.catalog.devices[row.device].process].pid; })
      .column("moment", "When", Unit::Text, &TensorRow::moment)
      .column("time_ns", "", Unit::Time, [&trace](Row row) { return TimeRange{trace.span.begin, row.time}.length(); })
      .column("bytes", "Size", Unit::Bytes, &TensorRow::bytes)
      .column("function", "Made in", Unit::Text, [](Row row) { return row.place.function; });
  return addPlaceColumns(table, "Where", [](Row row) { return row.place; });
}

}  // namespace kernlane
