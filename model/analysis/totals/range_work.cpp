#include "model/analysis/totals/range_work.h"

#include <list>
#include <set>

#include "model/analysis/threads/thread_lives.h"
#include "model/trace/lane_merge.h"
#include "model/trace/track_builder.h"

namespace kernlane {

namespace {

/// By thread, the calls that count towards its ranges: its own, its helpers' and, for a process's main thread, those of
/// the threads that mark no ranges themselves.
std::map<ThreadId, std::vector<TrackId>> callsByOwner(const Analysis& analysis) {
  const Trace& trace = analysis.trace();
  std::set<ThreadId> marking;
  std::multimap<ProcessId, ThreadId> mains;
  for (const TrackId track : trace.tracksOf(TrackKind::Ranges)) {
    const TrackKey& key = trace.key(track);
    if (trace.descriptor(trace.tracks[track].lanes[0][0]).kind != EventKind::Operator) marking.insert(key.thread);
    if (trace.isMain(key.thread)) mains.emplace(key.process, key.thread);
  }
  std::map<ThreadId, std::vector<TrackId>> calls;
  for (const TrackId track : trace.tracksOf(TrackKind::Calls)) {
    const TrackKey& key = trace.key(track);
    std::set owners{key.thread, analysis.fact<ThreadLives>()[key.thread].owner};
    if (const auto main = mains.find(key.process); main != mains.end() && !marking.contains(key.thread))
      owners.insert(main->second);
    for (const ThreadId owner : owners) calls[owner].push_back(track);
  }
  return calls;
}

void add(RangeWork& sum, const RangeWork& part) {
  sum.operations += part.operations;
  sum.busy += part.busy;
  for (const auto& [gpu, span] : part.spans) sum.spans.try_emplace(gpu, span).first->second.cover(span);
}

/// The ranges of one track that are open at some time. Work goes to the one that began last, and passes outwards as
/// ranges end, so that each call is looked at once however deep they nest.
class OpenRanges {
 public:
  explicit OpenRanges(const VisitRange& visit) : visit_(visit) {}

  bool empty() const { return open_.empty(); }
  RangeWork& innermost() { return open_.back().work; }

  void open(EventRef ref, const Event& range) {
    closeBy(range.start);
    byEnd_.emplace(std::pair(range.end(), -++opened_), open_.insert(open_.end(), {ref, range}));
  }

  void closeBy(Time time) {
    for (; !byEnd_.empty() && byEnd_.begin()->first.first <= time; byEnd_.erase(byEnd_.begin())) {
      const auto range = byEnd_.begin()->second;
      if (range != open_.begin()) add(std::prev(range)->work, range->work);
      for (auto crossing = std::next(range); crossing != open_.end(); ++crossing) add(range->work, crossing->work);
      visit_(range->ref, range->event, range->work);
      open_.erase(range);
    }
  }

 private:
  struct Open {
    EventRef ref;
    Event event;
    RangeWork work;  ///< From its start to that of the next in the list.
  };

  const VisitRange& visit_;
  std::list<Open> open_;
  std::map<std::pair<Time, std::int64_t>, std::list<Open>::iterator>
      byEnd_;  ///< Of those that end together, the inner first.
  std::int64_t opened_ = 0;
};

}  // namespace

ProjectedRanges::ProjectedRanges(const Analysis& analysis) {
  std::map<std::tuple<TrackId, std::uint32_t, GpuId>, std::vector<Event>> outerFirst;
  forEachRange(analysis, [&](EventRef ref, const Event& range, const RangeWork& work) {
    for (const auto& [gpu, span] : work.spans)
      outerFirst[{ref.track, ref.lane, gpu}].push_back(
          {span.begin, span.length(), range.descriptor, range.correlation});
  });
  IdVector<GpuId, TrackBuilder> builders(analysis.trace().gpus.size());
  for (auto& [place, events] : outerFirst) {
    for (const Event& event : std::exchange(events, {})) builders[std::get<GpuId>(place)].add(event);
  }
  for (TrackBuilder& builder : builders) lanes.push_back(builder.snapshot());
}

void forEachRange(const Analysis& analysis, const VisitRange& visit) {
  const Trace& trace = analysis.trace();
  Correlation correlation(trace);
  std::map<ThreadId, std::vector<TrackId>> callers = callsByOwner(analysis);
  for (const TrackId track : trace.tracksOf(TrackKind::Ranges)) {
    analysis.stopIfAsked();
    if (!analysis.scope().includes(trace.key(track).thread)) continue;
    LaneMerge ranges(trace, {track}, analysis.scope().range);
    if (ranges.done()) continue;
    LaneMerge calls(trace, callers[trace.key(track).thread], {ranges.event().start, kTimeLimit});
    OpenRanges open(visit);
    const auto takeCallsBefore = [&](Time time) {
      for (; !calls.done() && calls.event().start < time; calls.advance()) {
        open.closeBy(calls.event().start);
        if (open.empty() && time == kTimeLimit) return;
        if (open.empty() || calls.ref().lane != 0) continue;
        for (const EventRef operation : correlation.issuedBy(calls.ref())) {
          const TimeRange span = trace.event(operation).span();
          RangeWork& work = open.innermost();
          ++work.operations;
          work.busy += span.length();
          work.spans.try_emplace(trace.gpuOf(operation.track), span).first->second.cover(span);
        }
      }
    };
    for (; !ranges.done(); ranges.advance()) {
      if (trace.descriptor(ranges.event()).kind != EventKind::Range) continue;
      takeCallsBefore(ranges.event().start);
      open.open(ranges.ref(), ranges.event());
    }
    if (!open.empty()) takeCallsBefore(kTimeLimit);
    open.closeBy(kTimeLimit);
  }
}

}  // namespace kernlane
