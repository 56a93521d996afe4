#include "model/analysis/totals/range_work.h"

#include <set>

#include "model/analysis/threads/thread_lives.h"
#include "model/trace/track_builder.h"

namespace kernlane {

namespace {

/// The calls that count towards a thread's ranges: its own, its helpers' and, for a process's main thread, those of the
/// threads that mark no ranges themselves.
std::vector<TrackId> callsWorkingFor(const Analysis& analysis, ThreadId owner) {
  const Trace& trace = analysis.trace();
  std::set<ThreadId> marking;
  for (const TrackId track : trace.tracksOf(TrackKind::Ranges)) {
    if (trace.descriptor(trace.tracks[track].lanes[0][0]).kind != EventKind::Operator)
      marking.insert(trace.key(track).thread);
  }
  std::vector<TrackId> tracks = trace.tracksOf(TrackKind::Calls);
  std::erase_if(tracks, [&](TrackId track) {
    const TrackKey& key = trace.key(track);
    const bool isAdopted =
        trace.isMain(owner) && key.process == trace.catalog.threads[owner].process && !marking.contains(key.thread);
    return key.thread != owner && !isAdopted && analysis.fact<ThreadLives>()[key.thread].owner != owner;
  });
  return tracks;
}

}  // namespace

ProjectedRanges::ProjectedRanges(const Analysis& analysis) {
  IdVector<GpuId, TrackBuilder> builders(analysis.trace().gpus.size());
  forEachRange(analysis, [&](EventRef, const Event& range, const RangeWork& work) {
    for (const auto& [gpu, span] : work.spans)
      builders[gpu].add({span.begin, span.length(), range.descriptor, range.correlation});
  });
  for (TrackBuilder& builder : builders) lanes.push_back(builder.snapshot());
}

void forEachRange(const Analysis& analysis,
                  const std::function<void(EventRef, const Event&, const RangeWork&)>& visit) {
  const Trace& trace = analysis.trace();
  Correlation correlation(trace);
  for (const TrackId track : trace.tracksOf(TrackKind::Ranges)) {
    analysis.stopIfAsked();
    if (!analysis.scope().includes(trace.key(track).thread)) continue;
    const std::vector<TrackId> callers = callsWorkingFor(analysis, trace.key(track).thread);
    trace.forEach(track, analysis.scope().range, [&](EventRef ref, const Event& range) {
      if (trace.descriptor(range).kind != EventKind::Range) return;
      RangeWork work;
      const auto add = [&](const Event&, std::span<const EventRef> issued) {
        for (const EventRef operation : issued) {
          const TimeRange span = trace.event(operation).span();
          ++work.operations;
          work.busy += span.length();
          work.spans.try_emplace(trace.gpuOf(operation.track), TimeRange::none()).first->second.cover(span);
        }
      };
      for (const TrackId calls : callers) forEachIssuedWithin(trace, correlation, calls, range.span(), add);
      visit(ref, range, work);
    });
  }
}

}  // namespace kernlane
