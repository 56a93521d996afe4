#include "model/analysis/totals/summary.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "model/analysis/totals/duration_counts.h"
#include "model/records/units.h"

namespace kernlane {
namespace {

constexpr std::uint32_t kNone = UINT32_MAX;

/// Totals by track and descriptor. Quickest when one track's come together.
class TallySheet {
 public:
  explicit TallySheet(const Trace& trace) : latest_(trace.catalog.descriptors.size(), kNone) {}

  void add(TrackId track, DescriptorId descriptor, const Tally& tally) {
    std::uint32_t& position = latest_[descriptor];
    if (position == kNone || rows[position].track != track) {
      const auto [entry, isNew] = positions_.try_emplace({track, descriptor}, rows.size());
      if (isNew) rows.push_back({track, descriptor});
      position = entry->second;
    }
    rows[position].tally.add(tally);
  }
  void add(TrackId track, const Event& event) {
    add(track, event.descriptor, {1, event.duration, event.duration, event.duration});
  }

  std::vector<TrackTally> rows;

 private:
  IdVector<DescriptorId, std::uint32_t> latest_;
  absl::flat_hash_map<std::pair<TrackId, DescriptorId>, std::uint32_t> positions_;
};

void addMedians(const Analysis& analysis, const IdVector<DescriptorId, std::uint32_t>& rowOf,
                std::vector<SummaryRow>& rows) {
  std::vector<DurationCounts> medians(rows.size());
  for (const TrackKind kind : kSummarised) {
    forEachInScope(analysis, kind, [&](EventRef, const Event& event) {
      if (rowOf[event.descriptor] != kNone) medians[rowOf[event.descriptor]].add(event.duration);
    });
  }
  for (std::size_t i = 0; i < rows.size(); ++i) rows[i].median = medians[i].take().median();
}

}  // namespace

std::vector<TrackTally> tallyInScope(const Analysis& analysis, TrackKind kind) {
  const Trace& trace = analysis.trace();
  TallySheet sheet(trace);
  if (kind == TrackKind::Stream && !analysis.scope().threads.empty()) {
    forEachInScope(analysis, kind, [&](EventRef ref, const Event& event) { sheet.add(ref.track, event); });
    return sheet.rows;
  }
  for (const TrackId track : trace.tracksOf(kind)) {
    analysis.stopIfAsked();
    if (!analysis.scope().includes(trace.key(track).thread)) continue;
    for (const Lane& lane : trace.tracks[track].lanes) {
      lane.forEachChunk(lane.within(analysis.scope().range), [&](const Chunk& chunk, std::size_t, IndexRange part) {
        if (part.size() == chunk.size() && !chunk.tallies().empty()) {
          for (const auto& [descriptor, tally] : chunk.tallies()) sheet.add(track, descriptor, tally);
        } else {
          for (std::size_t i = part.first; i < part.last; ++i) sheet.add(track, chunk[i]);
        }
      });
    }
  }
  return sheet.rows;
}

std::optional<EventRef> findLongest(const Trace& trace, const TrackTally& tallied, TimeRange range) {
  const auto holdsIt = [&](const Chunk::Total& total) {
    return total.descriptor == tallied.descriptor && total.tally.longest >= tallied.tally.longest;
  };
  std::optional<EventRef> found;
  for (std::uint32_t number = 0; const Lane& lane : trace.tracks[tallied.track].lanes) {
    lane.forEachChunk(lane.within(range), [&](const Chunk& chunk, std::size_t base, IndexRange part) {
      if (found || (!chunk.tallies().empty() && std::ranges::none_of(chunk.tallies(), holdsIt))) return;
      for (std::size_t i = part.first; i < part.last && !found; ++i) {
        if (chunk.descriptor(i) == tallied.descriptor && chunk[i].duration == tallied.tally.longest)
          found = {tallied.track, number, static_cast<std::uint32_t>(base + i)};
      }
    });
    ++number;
  }
  return found;
}

std::vector<SummaryRow> summarise(const Analysis& analysis, std::int64_t medianLimit) {
  const Trace& trace = analysis.trace();
  std::vector<SummaryRow> rows;
  std::map<std::pair<EventKind, NameId>, std::uint32_t> positions;
  IdVector<DescriptorId, std::uint32_t> rowOf(trace.catalog.descriptors.size(), kNone);
  std::int64_t events = 0;

  for (const TrackKind kind : kSummarised) {
    for (const TrackTally& part : tallyInScope(analysis, kind)) {
      const Descriptor& descriptor = trace.catalog.descriptors[part.descriptor];
      using enum EventKind;
      if (!isOneOf(descriptor.kind, {Call, Kernel, Memcpy, Memset, Migration})) continue;
      const auto [entry, added] = positions.try_emplace({descriptor.kind, trace.nameIds[part.descriptor]}, rows.size());
      if (added) rows.push_back({.kind = descriptor.kind, .name = entry->first.second, .longest = part});
      SummaryRow& row = rows[entry->second];
      row.bytes += descriptor.bytes * part.tally.count;
      if (descriptor.has(kUntimed)) {
        row.untimed += part.tally.count;
        continue;
      }
      rowOf[part.descriptor] = entry->second;
      row.tally.add(part.tally);
      if (part.tally.longest > row.longest.tally.longest) row.longest = part;
      events += part.tally.count;
    }
  }
  if (events <= medianLimit) addMedians(analysis, rowOf, rows);
  rankSummary(trace, rows);
  return rows;
}

void rankSummary(const Trace& trace, std::vector<SummaryRow>& rows) {
  Duration totals[2] = {};  // on the GPU, and in calls
  for (const SummaryRow& row : rows) totals[row.kind == EventKind::Call ? 1 : 0] += row.tally.total;
  for (SummaryRow& row : rows) {
    row.share = shareOf(row.tally.total, totals[row.kind == EventKind::Call ? 1 : 0]);
    row.tally.shortest = std::min(row.tally.shortest, row.tally.longest);
  }
  std::ranges::sort(rows, {}, [&](const SummaryRow& row) {
    return std::tuple(row.kind == EventKind::Call, -row.tally.total, std::string_view(trace.names[row.name].full));
  });
}

}  // namespace kernlane
