#include "model/trace/issuing_threads.h"

#include <bit>

namespace kernlane {

IssuingThreads::IssuingThreads(const Trace& trace) {
  constexpr std::size_t kMostSlots = 1 << 27;
  const std::vector<TrackId> tracks = trace.tracksOf(TrackKind::Calls);
  IdVector<ProcessId, TimeRange> ids(trace.catalog.processes.size(), TimeRange::none());
  for (const TrackId track : tracks) {
    trace.forEach(track, TimeRange::all(), [&](EventRef, const Event& call) {
      ids[trace.key(track).process].cover({call.correlation, call.correlation});
    });
  }
  for (const TimeRange used : ids) {
    byCorrelation_.emplace_back(std::min(kMostSlots, std::bit_ceil(static_cast<std::size_t>(used.length()) + 1)),
                                ThreadId::None);
  }
  for (const TrackId track : tracks) {
    std::vector<ThreadId>& threads = byCorrelation_[trace.key(track).process];
    trace.forEach(track, TimeRange::all(), [&](EventRef, const Event& call) {
      threads[call.correlation & (threads.size() - 1)] = trace.key(track).thread;
    });
  }
}

}  // namespace kernlane
