// Reports on the tracks that hold samples: device memory, and counters such as power.
#include "model/records/units.h"
#include "model/reports/reports.h"

namespace kernlane {
namespace {

struct MemoryRow {
  const Device* device = nullptr;
  std::int64_t allocations = 0;
  std::int64_t frees = 0;
  std::int64_t inUse = 0;
  Sample peak;
};

struct CounterRow {
  const TrackKey* key = nullptr;
  Tally readings;
};

}  // namespace

Table memoryReport(const Analysis& analysis) {
  using Row = const MemoryRow&;
  const Trace& trace = analysis.trace();
  const TimeRange range = analysis.scope().range;
  std::vector<MemoryRow> rows;
  for (const TrackId track : trace.tracksOf(TrackKind::Allocations)) {
    MemoryRow& row = rows.emplace_back(&trace.catalog.devices[trace.key(track).device]);
    for (const Sample& change : trace.tracks[track].samples) {
      if (change.time >= range.end) break;
      row.inUse += change.value;
      if (change.time < range.begin || row.inUse > row.peak.value)
        row.peak = {std::max(change.time, analysis.window().begin), row.inUse};
      if (change.time >= range.begin) ++(change.value < 0 ? row.frees : row.allocations);
    }
  }
  return TableOf(analysis.sharedTrace(), std::move(rows))
      .column("device", "GPU", Unit::Id, [](Row row) { return row.device->ordinal; })
      .column("pid", "Pid", Unit::Id, [&trace](Row row) { return trace.catalog.processes[row.device->process].pid; })
      .column("peak_bytes", "Peak", Unit::Bytes, [](Row row) { return row.peak.value; })
      .column("peak_ns", "Reached at", Unit::Time,
              [&trace](Row row) { return TimeRange{trace.span.begin, row.peak.time}.length(); })
      .column("allocations", "Allocations", Unit::Count, &MemoryRow::allocations)
      .column("frees", "Frees", Unit::Count, &MemoryRow::frees)
      .column("unfreed_bytes", "Never freed", Unit::Bytes,
              [](Row row) { return std::max<std::int64_t>(row.inUse, 0); });
}

Table countersReport(const Analysis& analysis) {
  using Row = const CounterRow&;
  const Trace& trace = analysis.trace();
  std::vector<CounterRow> rows;
  for (const TrackId track : trace.tracksOf(TrackKind::Counter)) {
    CounterRow row{&trace.key(track)};
    for (const Sample& sample : trace.tracks[track].readingsIn(analysis.scope().range)) {
      if (sample.value != kNoReading) row.readings.add(sample.value);
    }
    if (row.readings.count > 0) rows.push_back(row);
  }
  return TableOf(analysis.sharedTrace(), std::move(rows))
      .column("device", "GPU", Unit::Id, [&trace](Row row) { return trace.catalog.devices[row.key->device].ordinal; })
      .column("name", "Counter", Unit::Text, [&trace](Row row) { return trace.catalog.strings[row.key->name]; })
      .column("samples", "Samples", Unit::Count, [](Row row) { return row.readings.count; })
      .column("min", "Min", Unit::Count, [](Row row) { return row.readings.shortest; })
      .column("mean", "Mean", Unit::Ratio, [](Row row) { return shareOf(row.readings.total, row.readings.count); })
      .column("max", "Max", Unit::Count, [](Row row) { return row.readings.longest; })
      .column("pid", trace.catalog.processes.size() > 1 ? "Pid" : "", Unit::Id,
              [&trace](Row row) { return trace.catalog.processes[row.key->process].pid; });
}

}  // namespace kernlane
