#include "model/query/tables.h"

#include <algorithm>
#include <array>

#include "model/query/events.h"

namespace kernlane::query {
namespace {

/// A table of one row for each id of a list.
template <class List, class Id = std::ranges::range_value_t<decltype(List().ids())>>
TableOf<Id> byId(const Analysis& analysis, const List& list, std::size_t first = 0) {
  const auto ids = list.ids();
  TableOf table(analysis.sharedTrace(), std::vector<Id>(ids.begin() + static_cast<std::ptrdiff_t>(first), ids.end()));
  return table.field("id", idCell<Id>);
}

template <class Item>
using OnTrack = std::pair<const TrackKey*, Item>;

/// A table of the items that tracks hold beside their events, as far as they are in range.
template <class List, class Item>
TableOf<OnTrack<Item>> byTrack(const Analysis& analysis, List Track::* items, Time Item::* time) {
  using Row = const OnTrack<Item>&;
  const Trace& trace = analysis.trace();
  std::vector<OnTrack<Item>> rows;
  for (const TrackId track : trace.tracks.ids()) {
    (trace.tracks[track].*items).forEach([&](const Item& item) {
      if (analysis.scope().range.contains(item.*time)) rows.emplace_back(&trace.key(track), item);
    });
  }
  return TableOf(analysis.sharedTrace(), std::move(rows))
      .field("start_ns", [time, origin = trace.span.begin](Row row) { return row.second.*time - origin; })
      .field("process", [](Row row) { return idCell(row.first->process); })
      .field("thread", [](Row row) { return idCell(row.first->thread); })
      .field("device", [](Row row) { return idCell(row.first->device); });
}

Table origin(const Analysis& analysis) {
  return TableOf(nullptr, std::vector{analysis.trace().span.begin}).field("origin_ns", std::identity());
}

Table processes(const Analysis& analysis) {
  const auto& all = analysis.trace().catalog.processes;
  return byId(analysis, all)
      .field("pid", [&](ProcessId id) { return all[id].pid; })
      .field("name", [&](ProcessId id) { return all[id].name; })
      .field("host", [&](ProcessId id) { return all[id].host; })
      .field("rank", [&](ProcessId id) { return all[id].rank; });
}

Table threads(const Analysis& analysis) {
  const auto& all = analysis.trace().catalog.threads;
  return byId(analysis, all)
      .field("process", [&](ThreadId id) { return idCell(all[id].process); })
      .field("tid", [&](ThreadId id) { return all[id].tid; })
      .field("name", [&](ThreadId id) { return all[id].label(); });
}

Table devices(const Analysis& analysis) {
  const auto& all = analysis.trace().catalog.devices;
  return byId(analysis, all)
      .field("process", [&](DeviceId id) { return idCell(all[id].process); })
      .field("ordinal", [&](DeviceId id) { return all[id].ordinal; })
      .field("name", [&](DeviceId id) { return all[id].name; });
}

Table shapes(const Analysis& analysis) {
  const Trace& trace = analysis.trace();
  std::vector<Event> examples;
  for (const DescriptorId id : trace.nameIds.ids()) {
    if (!trace.catalog.descriptors[id].has(kOwnName)) examples.push_back({.descriptor = id});
  }
  for (const TrackId track : trace.ownNames.size() > 0 ? trace.tracksOf(TrackKind::Ranges) : std::vector<TrackId>()) {
    trace.forEach(track, analysis.scope().range, [&](EventRef, const Event& event) {
      if (trace.descriptor(event).has(kOwnName)) examples.push_back(event);
    });
  }
  const auto idOf = [&trace](const Event& event) { return shapeOf(trace, event); };
  std::ranges::sort(examples, {}, idOf);
  TableOf table(analysis.sharedTrace(), std::move(examples));
  table.field("id", idOf)
      .field("kind", [&](const Event& event) { return kindName(trace.descriptor(event).kind); })
      .field("name", [&](const Event& event) { return trace.wholeName(event); });
  for (const ShapeNumber& number : shapeNumbers())
    table.field(number.key, [&](const Event& event) { return number.of(trace.descriptor(event)); });
  return table
      .field("detail", [&](const Event& event) { return trace.catalog.strings[trace.descriptor(event).detail]; })
      .field("stack", [&](const Event& event) {
        const StackId stack = trace.descriptor(event).stack;
        return stack != StackId::None ? idCell(stack) : std::nullopt;
      });
}

Table stacks(const Analysis& analysis) {
  const Catalog& catalog = analysis.trace().catalog;
  return byId(analysis, catalog.stacks, 1)
      .field("caller",
             [&](StackId id) {
               return catalog.stacks[id].caller != StackId::None ? idCell(catalog.stacks[id].caller) : std::nullopt;
             })
      .field("function", [&](StackId id) { return catalog.strings[catalog.stacks[id].function]; })
      .field("file", [&](StackId id) { return catalog.strings[catalog.stacks[id].file]; })
      .field("line", [&](StackId id) { return catalog.stacks[id].line; })
      .field("author",
             [&](StackId id) { return std::array{"user", "library", "system"}[indexOf(catalog.stacks[id].author)]; });
}

Table arguments(const Analysis& analysis) {
  const Trace& trace = analysis.trace();
  return byTrack(analysis, &Track::arguments, &Argument::start)
      .field("key", [&](auto row) { return trace.catalog.strings[row.second.key]; })
      .field("value", [&](auto row) -> Value {
        if (const auto* real = std::get_if<double>(&row.second.value)) return *real;
        const auto* integer = std::get_if<std::int64_t>(&row.second.value);
        return integer != nullptr ? Value(*integer) : Value(trace.textOf(row.second));
      });
}

Table readings(const Analysis& analysis) {
  const Trace& trace = analysis.trace();
  return byTrack(analysis, &Track::samples, &Sample::time)
      .field("name",
             [&](auto row) {
               const TrackKind kind = row.first->kind;
               return kind == TrackKind::CpuTime       ? "CPU time"
                      : kind == TrackKind::Allocations ? "Allocated"
                                                       : trace.catalog.strings[row.first->name];
             })
      .field("value", [](auto row) {
        const bool isMissing = row.first->kind == TrackKind::Counter && row.second.value == kNoReading;
        return isMissing ? std::nullopt : std::optional(row.second.value);
      });
}

Table exchanges(const Analysis& analysis) {
  const auto known = [](std::int32_t Exchange::* number) {
    return [=](auto row) {
      return row.second.*number != Exchange::kUnknown ? std::optional(row.second.*number) : std::nullopt;
    };
  };
  return byTrack(analysis, &Track::exchanges, &Exchange::start)
      .field("kind", [](auto row) { return exchangeName(row.second.kind); })
      .field("stage",
             [](auto row) { return std::array{"whole", "begins", "ends", "peeks"}[indexOf(row.second.stage)]; })
      .field("communicator", [](auto row) { return row.second.communicator; })
      .field("ranks", [](auto row) { return row.second.ranks; })
      .field("peer", known(&Exchange::peer))
      .field("tag", known(&Exchange::tag))
      .field("bytes", [](auto row) { return row.second.bytes; });
}

Table edges(const Analysis& analysis) {
  const Trace& trace = analysis.trace();
  const TimeRange range = analysis.scope().range;
  std::vector<Edge> rows;
  for (const Track& track : trace.tracks)
    track.edges.forEachIn(range.begin, range.end - 1, [&](std::size_t, const Edge& edge) { rows.push_back(edge); });
  return TableOf(analysis.sharedTrace(), std::move(rows))
      .field("from_ns", [&](const Edge& edge) { return edge.from.time - trace.span.begin; })
      .field("from_thread", [&](const Edge& edge) { return idCell(trace.key(edge.from.track).thread); })
      .field("to_ns", [&](const Edge& edge) { return edge.to.time - trace.span.begin; })
      .field("to_thread", [&](const Edge& edge) { return idCell(trace.key(edge.to.track).thread); })
      .field("kind", [](const Edge& edge) { return edge.kind == EdgeKind::Lock ? "lock" : "wake_up"; })
      .field("inferred", [](const Edge& edge) { return isInferred(edge.basis); });
}

template <Table (*Make)(const Analysis&)>
std::unique_ptr<Relation> from(const Analysis& analysis) {
  return relationOf(Make(analysis));
}

}  // namespace

std::span<const StoredTable> storedTables() {
  static constexpr StoredTable kTables[] = {
      {"trace", "origin_ns INTEGER", from<origin>},
      {"processes", "id INTEGER PRIMARY KEY, pid INTEGER, name TEXT, host TEXT, rank INTEGER", from<processes>},
      {"threads", "id INTEGER PRIMARY KEY, process INTEGER, tid INTEGER, name TEXT", from<threads>},
      {"devices", "id INTEGER PRIMARY KEY, process INTEGER, ordinal INTEGER, name TEXT", from<devices>},
      {"shapes",
       "id INTEGER PRIMARY KEY, kind TEXT, name TEXT, bytes INTEGER, grid_x INTEGER, grid_y INTEGER, grid_z INTEGER, "
       "block_x INTEGER, block_y INTEGER, block_z INTEGER, registers INTEGER, shared_bytes INTEGER, result INTEGER, "
       "detail TEXT, stack INTEGER",
       from<shapes>},
      {"records", kRecordColumns, [](const Analysis& analysis) { return eventsRelation(analysis, false); }},
      {"stacks", "id INTEGER PRIMARY KEY, caller INTEGER, function TEXT, file TEXT, line INTEGER, author TEXT",
       from<stacks>},
      {"arguments", "start_ns INTEGER, process INTEGER, thread INTEGER, device INTEGER, key TEXT, value",
       from<arguments>},
      {"readings", "start_ns INTEGER, process INTEGER, thread INTEGER, device INTEGER, name TEXT, value INTEGER",
       from<readings>},
      {"exchanges",
       "start_ns INTEGER, process INTEGER, thread INTEGER, device INTEGER, kind TEXT, stage TEXT, communicator "
       "INTEGER, "
       "ranks INTEGER, peer INTEGER, tag INTEGER, bytes INTEGER",
       from<exchanges>},
      {"edges", "from_ns INTEGER, from_thread INTEGER, to_ns INTEGER, to_thread INTEGER, kind TEXT, inferred INTEGER",
       from<edges>},
  };
  return kTables;
}

}  // namespace kernlane::query
