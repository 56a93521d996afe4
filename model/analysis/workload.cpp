#include "model/analysis/workload.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <queue>

#include "model/trace/correlation.h"

namespace kernlane {
namespace {

std::size_t countIn(const Trace& trace, TrackKind kind, TimeRange range) {
  std::size_t count = 0;
  for (const TrackId track : trace.tracksOf(kind)) {
    for (const Lane& lane : trace.tracks[track].lanes) count += lane.within(range).size();
  }
  return count;
}

/// `range`, stretched back to the calls that issued the first work in it.
TimeRange withIssuingCalls(const Trace& trace, TimeRange range) {
  if (range.begin <= trace.span.begin) return range;
  TimeRange stretched = range;
  for (const TrackId track : trace.tracksOf(TrackKind::Stream)) {
    const IndexRange shown = trace.tracks[track].lanes.front().within(range);
    if (shown.empty()) continue;
    if (const auto call = issuerOf(trace, {track, 0, static_cast<std::uint32_t>(shown.first)})) {
      stretched.begin = std::min(stretched.begin, trace.event(*call).start);
    }
  }
  return stretched;
}

}  // namespace

Workload::Workload(const Trace& trace, TimeRange range) : callsByThread_(trace.catalog.threads.size()) {
  addCalls(trace, withIssuingCalls(trace, range));
  operations.reserve(countIn(trace, TrackKind::Stream, range));
  for (const TrackId track : trace.tracksOf(TrackKind::Stream)) {
    const ProcessId process = trace.key(track).process;
    trace.forEach(track, range, [&](EventRef ref, const Event& event) {
      operations.push_back({event.start, event.end(), event.descriptor, event.correlation,
                            findCall(process, event.correlation, event.start), ref});
    });
  }
  listIssuedWork();
}

/// Ids count up, so they are their own hash, and neighbours stay neighbours in memory.
std::size_t Workload::bucketOf(ProcessId process, std::uint32_t correlation) const {
  return (correlation + indexOf(process) * 0x9e3779b1U) & (buckets_.size() - 1);
}

void Workload::addCalls(const Trace& trace, TimeRange range) {
  const std::size_t count = countIn(trace, TrackKind::Calls, range);
  calls.reserve(count);
  links_.reserve(count);
  buckets_.assign(std::bit_ceil(count + 1), kNone);
  for (const TrackId track : trace.tracksOf(TrackKind::Calls)) {
    const TrackKey& key = trace.key(track);
    IndexRange& own = callsByThread_[key.thread];
    own = {calls.size(), calls.size()};
    trace.forEach(track, range, [&](EventRef ref, const Event& event) {
      if (ref.lane == 0) {
        calls.push_back({event.start, event.end(), event.descriptor, event.correlation, key.thread, ref});
        own.last = calls.size();
      }
      const IndexRange upToHere = ref.lane == 0 ? own : callsOf(key.thread, {-kTimeLimit, event.start + 1});
      if (event.correlation == 0 || upToHere.empty()) return;
      std::uint32_t& bucket = buckets_[bucketOf(key.process, event.correlation)];
      links_.push_back({key.process, event.correlation, static_cast<std::uint32_t>(upToHere.last - 1), bucket});
      bucket = static_cast<std::uint32_t>(links_.size() - 1);
    });
  }
}

IndexRange Workload::callsOf(ThreadId thread, TimeRange range) const {
  const auto own = std::span(calls).subspan(callsByThread_[thread].first, callsByThread_[thread].size());
  const auto positionOf = [&](Time time) {
    return callsByThread_[thread].first + (std::ranges::lower_bound(own, time, {}, &Call::start) - own.begin());
  };
  return {positionOf(range.begin), positionOf(std::max(range.begin, range.end))};
}

std::uint32_t Workload::findCall(ProcessId process, std::uint32_t correlation, Time time) const {
  std::uint32_t best = kNone;
  for (std::uint32_t at = buckets_[bucketOf(process, correlation)]; at != kNone; at = links_[at].next) {
    const Link& link = links_[at];
    if (link.correlation != correlation || link.process != process) continue;
    if (best == kNone || std::abs(calls[link.call].start - time) < std::abs(calls[best].start - time)) best = link.call;
  }
  return best;
}

void Workload::forEachInOrder(const std::vector<TrackId>& streams,
                              const std::function<void(std::uint32_t)>& visit) const {
  using Turn = std::pair<Time, std::uint32_t>;
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> turns;
  for (const TrackId track : streams) {
    for (std::uint32_t lane = 0;;) {
      const auto first = std::ranges::lower_bound(operations, EventRef{track, lane}, {}, &Operation::ref);
      if (first == operations.end() || first->ref.track != track) break;
      turns.emplace(first->start, first - operations.begin());
      lane = first->ref.lane + 1;
    }
  }
  while (!turns.empty()) {
    const std::uint32_t position = turns.top().second;
    turns.pop();
    visit(position);
    const EventRef ref = operations[position].ref;
    if (position + 1 < operations.size() &&
        operations[position + 1].ref == EventRef{ref.track, ref.lane, ref.index + 1}) {
      turns.emplace(operations[position + 1].start, position + 1);
    }
  }
}

void Workload::listIssuedWork() {
  firstIssued_.assign(calls.size() + 2, 0);
  for (const Operation& operation : operations) {
    if (operation.call != kNone) ++firstIssued_[operation.call + 2];
  }
  std::partial_sum(firstIssued_.begin(), firstIssued_.end(), firstIssued_.begin());
  issued_.resize(firstIssued_.back());
  for (std::uint32_t i = 0; i < operations.size(); ++i) {
    if (operations[i].call != kNone) issued_[firstIssued_[operations[i].call + 1]++] = i;
  }
  for (std::size_t call = 0; call < calls.size(); ++call) {
    if (firstIssued_[call + 1] - firstIssued_[call] < 2) continue;
    std::stable_sort(issued_.begin() + firstIssued_[call], issued_.begin() + firstIssued_[call + 1],
                     [&](std::uint32_t a, std::uint32_t b) { return operations[a].start < operations[b].start; });
  }
}

}  // namespace kernlane
