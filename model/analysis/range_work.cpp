#include "model/analysis/range_work.h"

#include <set>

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
        work.span.cover({operation.start, operation.end});
      });
      visit(ref, range, work);
    });
  }
}

}  // namespace kernlane
