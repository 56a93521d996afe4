#include "model/records/units.h"
#include "model/reports/reports.h"

namespace kernlane {
namespace {

struct CounterRow {
  const TrackKey* key = nullptr;
  Tally readings;
};

}  // namespace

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
      .column("device", "GPU", Unit::Id,
              [&trace](Row row) {
                return row.key->device == DeviceId::None
                           ? std::nullopt
                           : std::optional(trace.catalog.devices[row.key->device].ordinal);
              })
      .column("name", "Counter", Unit::Text, [&trace](Row row) { return trace.catalog.strings[row.key->name]; })
      .column("samples", "Samples", Unit::Count, [](Row row) { return row.readings.count; })
      .column("min", "Min", Unit::Count, [](Row row) { return row.readings.shortest; })
      .column("mean", "Mean", Unit::Ratio, [](Row row) { return shareOf(row.readings.total, row.readings.count); })
      .column("max", "Max", Unit::Count, [](Row row) { return row.readings.longest; })
      .column("pid", trace.catalog.processes.size() > 1 ? "Pid" : "", Unit::Id,
              [&trace](Row row) { return trace.catalog.processes[row.key->process].pid; });
}

}  // namespace kernlane
