#include "model/reports/event_list.h"

#include <numeric>

namespace kernlane {
namespace {

std::vector<TrackId> listedTracks(const Trace& trace) {
  std::vector<TrackId> tracks = trace.tracksOf(TrackKind::Calls);
  for (const TrackKind kind :
       {TrackKind::Stream, TrackKind::UnifiedMemory, TrackKind::Ranges, TrackKind::SystemCalls, TrackKind::Joins})
    std::ranges::copy(trace.tracksOf(kind), std::back_inserter(tracks));
  return tracks;
}

/// Each item's place in alphabetical order, with equal texts sharing one.
template <class Id, class Text>
IdVector<Id, std::int64_t> ranksBy(std::size_t count, Text textOf) {
  std::map<std::string, std::vector<Id>> byText;
  for (std::size_t i = 0; i < count; ++i) byText[textOf(static_cast<Id>(i))].push_back(static_cast<Id>(i));
  IdVector<Id, std::int64_t> ranks(count);
  for (std::int64_t rank = 0; const auto& [text, ids] : byText) {
    for (const Id id : ids) ranks[id] = rank;
    ++rank;
  }
  return ranks;
}

}  // namespace

EventList::EventList(const Analysis& analysis, const Query& query)
    : trace_(analysis.sharedTrace()),
      lanes_(*trace_, listedTracks(*trace_), analysis.scope().range),
      matching_(lanes_.size()) {
  const Trace& trace = *trace_;
  const Scope& scope = analysis.scope();
  if (query.order == Order::Start && !query.descending && !query.only && scope.threads.empty()) return;
  const auto byDescriptor = ranksBy<DescriptorId>(trace.nameIds.size(), [&](DescriptorId id) {
    return query.order == Order::Kind ? kindName(trace.catalog.descriptors[id].kind) : trace.name(id).brief;
  });
  const auto byTrack = ranksBy<TrackId>(trace.tracks.size(), [&](TrackId id) { return trace.placeLabel(id); });
  using Entry = std::tuple<std::int64_t, Time, EventRef>;
  std::vector<Entry> best;
  Entry cutOff{INT64_MAX, 0, {}};
  const auto trim = [&] {
    if (best.size() <= kPageSize) return;
    std::ranges::nth_element(best, best.begin() + kPageSize);
    cutOff = best[kPageSize];
    best.resize(kPageSize);
  };
  matching_ = 0;
  for (const TrackId track : listedTracks(trace)) {
    analysis.stopIfAsked();
    const TrackKey& key = trace.key(track);
    trace.forEach(track, scope.range, [&](EventRef ref, const Event& event) {
      if (query.only && !query.only->has(event)) return;
      if (!scope.threads.empty() && !scope.includes(query.issuers->of(key, ref))) return;
      ++matching_;
      const std::int64_t value = query.order == Order::Start      ? event.start
                                 : query.order == Order::Duration ? event.duration
                                 : query.order == Order::Place    ? byTrack[track]
                                                                  : byDescriptor[event.descriptor];
      if (const Entry entry{query.descending ? -value : value, event.start, ref}; entry < cutOff) best.push_back(entry);
      if (best.size() == 2 * kPageSize) trim();
    });
  }
  trim();
  std::ranges::sort(best);
  sorted_ = std::make_shared<std::vector<EventRef>>(best.size());
  std::ranges::transform(best, sorted_->begin(), [](const Entry& entry) { return std::get<EventRef>(entry); });
}

std::optional<std::size_t> EventList::positionOf(EventRef event) const {
  if (!sorted_) return lanes_.positionOf(event);
  const auto found = std::ranges::find(*sorted_, event);
  return found != sorted_->end() ? std::optional<std::size_t>(found - sorted_->begin()) : std::nullopt;
}

Table EventList::page(std::size_t number) const {
  constexpr std::size_t kSlice = 512;
  struct Fetched {
    std::size_t first = SIZE_MAX;
    std::vector<EventRef> events;
  };
  const auto refAt = [list = *this, fetched = std::make_shared<Fetched>(), number](std::size_t row) {
    const std::size_t position = number * kPageSize + row;
    if (list.sorted_) return (*list.sorted_)[position];
    if (const std::size_t first = position - position % kSlice; first != fetched->first)
      *fetched = {first, list.lanes_.slice(first, kSlice)};
    return fetched->events[position % kSlice];
  };
  const Trace& trace = *trace_;
  Table table{trace_, std::min(kPageSize, size() - number * kPageSize), {}, refAt};
  const auto add = [&](const char* key, const char* title, Unit unit,
                       const std::function<Value(EventRef, const Event&)>& get) {
    table.columns.push_back(
        {key, title, unit, [&trace, refAt, get](std::size_t row) { return get(refAt(row), trace.event(refAt(row))); }});
  };
  add("start_ns", "Start", Unit::Time,
      [&trace](EventRef, const Event& event) { return event.start - trace.span.begin; });
  add("duration_ns", "Duration", Unit::Duration, [](EventRef, const Event& event) { return event.duration; });
  add("kind", "Kind", Unit::Text,
      [&trace](EventRef, const Event& event) { return toValue(kindName(trace.descriptor(event).kind)); });
  add("place", "Where", Unit::Text, [&trace](EventRef ref, const Event&) { return trace.placeLabel(ref.track); });
  add("name", "Name", Unit::Text, [&trace](EventRef, const Event& event) {
    return trace.descriptor(event).has(kOwnName) ? toValue(trace.wholeName(event)) : &trace.name(event.descriptor);
  });
  return table;
}

}  // namespace kernlane
