#pragma once

#include "model/analysis/analysis.h"
#include "model/trace/correlation.h"

namespace kernlane {

/// Calls `visit(ref, event)` for the events in scope on every track of one kind.
template <class Visit>
void forEachInScope(const Analysis& analysis, TrackKind kind, Visit visit) {
  const Trace& trace = analysis.trace();
  const Scope& scope = analysis.scope();
  if (kind == TrackKind::Stream && !scope.threads.empty()) {
    forEachOperation(trace, scope.range, [&](const Operation& operation) {
      if (scope.includes(operation.thread)) visit(operation.ref, operation);
    });
    return;
  }
  for (const TrackId track : trace.tracksOf(kind)) {
    analysis.stopIfAsked();
    if (scope.includes(trace.key(track).thread)) trace.forEach(track, scope.range, visit);
  }
}

/// All the events in scope that share a descriptor and a track.
struct TrackTally {
  TrackId track{};
  DescriptorId descriptor{};
  Tally tally;
};

/// Adds up whole chunks from their own totals, so that it hardly depends on the number of events.
std::vector<TrackTally> tallyInScope(const Analysis& analysis, TrackKind kind);

/// The longest of the events that were tallied over `range`.
std::optional<EventRef> findLongest(const Trace& trace, const TrackTally& tallied, TimeRange range);

constexpr TrackKind kSummarised[] = {TrackKind::Stream, TrackKind::UnifiedMemory, TrackKind::Calls};

struct SummaryRow {
  EventKind kind{};
  NameId name{};
  Tally tally;               ///< Of the events that have times.
  std::int64_t untimed = 0;  ///< Events known only by name.
  std::uint64_t bytes = 0;
  double share = 0;  ///< Of all GPU time, or of all time in calls.
  std::optional<Duration> median;
  TrackTally longest;

  std::int64_t calls() const { return tally.count + untimed; }
};

/// GPU work and then calls, by kind and name, the most time first.
/// Medians need a pass over the events, and are left out if more than `medianLimit` are in scope.
std::vector<SummaryRow> summarise(const Analysis& analysis, std::int64_t medianLimit = INT64_MAX);

/// Works out the rows' shares, and puts them in that order.
void rankSummary(const Trace& trace, std::vector<SummaryRow>& rows);

}  // namespace kernlane
