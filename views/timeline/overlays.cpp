#include "model/analysis/critical_path.h"
#include "views/timeline/rows.h"

namespace kernlane {
namespace {

std::map<TrackId, Lane> pathByTrack(const Analysis& analysis) {
  using Kind = CriticalPath::Kind;
  const Trace& trace = analysis.trace();
  std::map<ThreadId, TrackId> rowOf;
  for (const TrackKind kind : {TrackKind::Calls, TrackKind::Ranges}) {
    for (const TrackId track : trace.tracksOf(kind)) rowOf.emplace(trace.key(track).thread, track);
  }
  const Steps& steps = analysis.get<Steps>();
  const Workload& workload = analysis.workload();
  std::map<TrackId, LaneBuilder> builders;
  // Segments that follow one another on a row make one stretch.
  LaneBuilder* row = nullptr;
  TimeRange stretch;
  const auto close = [&] {
    if (row != nullptr) row->append({stretch.begin, stretch.length()});
  };
  for (const CriticalPath::Segment& segment : analysis.get<CriticalPath>().segments) {
    LaneBuilder* next = nullptr;
    if (segment.kind == Kind::Operation || segment.kind == Kind::Latency) {
      next = &builders[workload.operations[segment.index].ref.track];
    } else if (const auto track = rowOf.find(steps.all[segment.index].thread); track != rowOf.end()) {
      next = &builders[track->second];
    }
    if (next != row) {
      close();
      row = next;
      stretch.begin = segment.span.begin;
    }
    stretch.end = segment.span.end;
  }
  close();
  std::map<TrackId, Lane> lanes;
  for (const auto& [track, builder] : builders) lanes[track] = builder.snapshot();
  return lanes;
}

}  // namespace

Overlays::Overlays(const Analysis& analysis)
    : gapTotals(analysis.get<IdleGaps>().totals),
      gaps(analysis.get<IdleGaps>().lanes),
      projectedRanges(ProjectedRanges(analysis).lanes),
      criticalPath(pathByTrack(analysis)),
      threadTimes(analysis.get<ThreadTimes>().parts) {}

}  // namespace kernlane
