#include "model/analysis/range_work.h"

#include <set>

#include "model/trace/track_builder.h"

namespace kernlane {

std::vector<ThreadId> threadsWorkingFor(const Trace& trace, ThreadId owner) {
  std::vector threads{owner};
  const Thread& thread = trace.catalog.threads[owner];
  if (thread.tid != trace.catalog.processes[thread.process].pid) return threads;
  std::set<ThreadId> marking;
  for (const TrackId track : trace.tracksOf(TrackKind::Ranges)) {
    if (trace.descriptor(trace.tracks[track].lanes[0][0]).kind != EventKind::Operator)
      marking.insert(trace.key(track).thread);
  }
  for (const TrackId track : trace.tracksOf(TrackKind::Calls)) {
    const TrackKey& key = trace.key(track);
    if (key.process == thread.process && key.thread != owner && !marking.contains(key.thread))
      threads.push_back(key.thread);
  }
  return threads;
}

ProjectedRanges::ProjectedRanges(const Analysis& analysis) {
  IdVector<GpuId, TrackBuilder> builders(analysis.trace().gpus.size());
  forEachRange(analysis, [&](EventRef, const Event& range, const RangeWork& work) {
    for (const auto& [gpu, span] : work.spans) builders[gpu].add({span.begin, span.length(), range.descriptor});
  });
  for (TrackBuilder& builder : builders) lanes.push_back(builder.snapshot());
}

void forEachRange(const Analysis& analysis,
                  const std::function<void(EventRef, const Event&, const RangeWork&)>& visit) {
  const Trace& trace = analysis.trace();
  const Workload& workload = analysis.workload();
  for (const TrackId track : trace.tracksOf(TrackKind::Ranges)) {
    analysis.stopIfAsked();
    if (!analysis.scope().includes(trace.key(track).thread)) continue;
    const std::vector<ThreadId> threads = threadsWorkingFor(trace, trace.key(track).thread);
    trace.forEach(track, analysis.scope().range, [&](EventRef ref, const Event& range) {
      if (trace.descriptor(range).kind != EventKind::Range) return;
      RangeWork work;
      forEachIssuedWithin(workload, threads, range.span(), [&](std::uint32_t position) {
        const Operation& operation = workload.operations[position];
        ++work.operations;
        work.busy += operation.duration();
        const GpuId gpu = trace.gpuIds[trace.key(operation.ref.track).device];
        work.spans.try_emplace(gpu, TimeRange::none()).first->second.cover({operation.start, operation.end});
      });
      visit(ref, range, work);
    });
  }
}

}  // namespace kernlane
