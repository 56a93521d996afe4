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
  for (const CriticalPath::Segment& segment : analysis.get<CriticalPath>().segments) {
    const Event stretch{segment.span.begin, segment.span.length()};
    if (segment.kind == Kind::Operation || segment.kind == Kind::Latency) {
      builders[workload.operations[segment.index].ref.track].append(stretch);
    } else if (const auto row = rowOf.find(steps.all[segment.index].thread); row != rowOf.end()) {
      builders[row->second].append(stretch);
    }
  }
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
