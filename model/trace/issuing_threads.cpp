#include "model/trace/issuing_threads.h"

#include "model/trace/correlation.h"
#include "model/trace/progress.h"

namespace kernlane {

IssuingThreads::IssuingThreads(const Trace& trace, const std::stop_token& stop) : threads_(trace.tracks.size()) {
  for (const TrackId track : trace.tracksOf(TrackKind::Stream)) {
    for (const Lane& lane : trace.tracks[track].lanes) threads_[track].emplace_back(lane.size());
  }
  forEachOperation(trace, TimeRange::all(), [&](const Operation& work) {
    stopIfAsked(stop);
    threads_[work.ref.track][work.ref.lane][work.ref.index] = work.thread;
  });
}

}  // namespace kernlane
