#include <algorithm>

#include "model/analysis/totals/gpu_load.h"
#include "model/records/units.h"
#include "model/reports/reports.h"
#include "model/trace/correlation.h"

namespace kernlane {
namespace {

struct StreamRow {
  std::int64_t operations = 0;
  Duration busy = 0;
  Duration overlap = 0;
  Time busyUntil = kNoTime;
  Placed longest{{.duration = -1}};
};

std::vector<StreamRow> tallyStreams(const Analysis& analysis) {
  const Trace& trace = analysis.trace();
  const auto& load = analysis.fact<GpuLoad>();
  IdVector<TrackId, StreamRow> byTrack(trace.tracks.size());
  forEachOperation(trace, analysis.scope().range, [&](const Operation& operation) {
    analysis.stopIfAsked();
    if (!analysis.scope().includes(operation.thread)) return;
    StreamRow& row = byTrack[operation.ref.track];
    const TimeRange fresh = analysis.window().clippedTo({std::max(row.busyUntil, operation.start), operation.end()});
    const std::vector<Lane>& levels = load.levels[trace.gpuOf(operation.ref.track)];
    ++row.operations;
    row.busy += fresh.length();
    row.overlap += levels.size() > 1 && !fresh.empty() ? levels[1].busyTime(fresh) : 0;
    row.busyUntil = std::max(row.busyUntil, operation.end());
    if (operation.duration > row.longest.duration) row.longest = operation;
  });
  std::vector<StreamRow> rows;
  for (const Gpu& gpu : trace.gpus) {
    const auto first = std::ssize(rows);
    for (const TrackId track : gpu.streams) {
      if (byTrack[track].operations > 0) rows.push_back(byTrack[track]);
    }
    std::ranges::stable_sort(std::views::drop(rows, first), std::greater(), &StreamRow::busy);
  }
  return rows;
}

}  // namespace

Table streamsReport(const Analysis& analysis) {
  using Row = const StreamRow&;
  const Trace& trace = analysis.trace();
  const auto key = [&trace](Row row) -> const TrackKey& { return trace.key(row.longest.ref.track); };
  return TableOf(analysis.sharedTrace(), tallyStreams(analysis))
      .column("device", "GPU", Unit::Id,
              [&trace, key](Row row) { return trace.catalog.devices[key(row).device].ordinal; })
      .column("stream", "", Unit::Id, [key](Row row) { return key(row).stream; })
      .column("label", "Stream", Unit::Text, [&trace](Row row) { return trace.streamLabel(row.longest.ref.track); })
      .column("pid", trace.catalog.processes.size() > 1 ? "Pid" : "", Unit::Id,
              [&trace, key](Row row) { return trace.catalog.processes[key(row).process].pid; })
      .column("operations", "Operations", Unit::Count, &StreamRow::operations)
      .column("busy_ns", "Busy", Unit::Duration, &StreamRow::busy)
      .column("share", "Of the run", Unit::Share,
              [length = analysis.window().length()](Row row) { return shareOf(row.busy, length); })
      .column("overlap_ns", "Beside other work", Unit::Duration, &StreamRow::overlap)
      .evidence([](Row row) { return row.longest.ref; });
}

}  // namespace kernlane
