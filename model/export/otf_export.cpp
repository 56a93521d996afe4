// Open Trace Format 1, in its text form: an index, the definitions, and one stream of events in order of time.
// Each lane is one of its "processes", since the events of one must nest.
#include <fmt/format.h>

#include "model/export/export_trace.h"
#include "model/records/names.h"
#include "model/trace/lane_merge.h"

namespace kernlane {
namespace {

struct Cursor {
  const Lane* lane;
  IndexRange left;
  bool isInside = false;

  Event event() const { return (*lane)[left.first]; }
  Time time() const { return isInside ? event().end() : event().start; }
};

/// The format has no escapes.
std::string quotedName(std::string_view name) {
  constexpr std::size_t kLongest = 2000;  // a reader takes a record in one buffer
  std::string text = printable(name.substr(0, kLongest));
  std::ranges::replace(text, '"', '\'');
  return '"' + text + '"';
}

/// Names that belong to one event come after those that are shared.
std::size_t functionOf(const Trace& trace, const Event& event) {
  return 1 + (trace.descriptor(event).has(kOwnName) ? trace.names.size() + event.correlation
                                                    : indexOf(trace.nameIds[event.descriptor]));
}

void writeEvents(const Analysis& analysis, std::vector<Cursor> cursors, std::ostream& out) {
  const Trace& trace = analysis.trace();
  Agenda turns;
  for (std::uint32_t i = 0; i < cursors.size(); ++i) turns.add({cursors[i].time(), i});
  while (!turns.empty()) {
    const auto [time, i] = turns.first();
    analysis.stopIfAsked();
    Cursor& cursor = cursors[i];
    out << fmt::format("{:x}\n*{:x}\n{}{:x}\n", time - trace.extent.begin, i + 1, cursor.isInside ? 'L' : 'E',
                       functionOf(trace, cursor.event()));
    if (std::exchange(cursor.isInside, !cursor.isInside)) ++cursor.left.first;
    cursor.left.empty() ? turns.removeFirst() : turns.postponeFirst(cursor.time());
  }
}

}  // namespace

void writeOtf(const Analysis& analysis, const std::filesystem::path& path) {
  const Trace& trace = analysis.trace();
  const auto create = [&](const char* ending) {
    return createFile(std::filesystem::path(path).replace_extension(ending));
  };
  std::ofstream index = create(".otf");
  std::ofstream definitions = create(".0.def");
  std::ofstream events = create(".1.events");
  definitions << fmt::format("DCR\"Kernlane " KERNLANE_VERSION "\"\nDTR{:x}\n", kSecond);
  std::vector<Cursor> cursors;
  index << "1:";
  for (const TrackId track : trace.tracks.ids()) {
    for (const Lane& lane : trace.tracks[track].lanes) {
      const IndexRange shown = lane.within(analysis.scope().range);
      if (shown.empty()) continue;
      cursors.push_back({&lane, shown});
      const auto depth = &lane - trace.tracks[track].lanes.data();
      index << fmt::format("{}{:x}", cursors.size() > 1 ? "," : "", cursors.size());
      definitions << fmt::format(
          "DP{:x}NM{}\n", cursors.size(),
          quotedName(trace.placeLabel(track) + (depth > 0 ? fmt::format(" {}", depth + 1) : "")));
    }
  }
  index << '\n';
  for (std::size_t kind = 0; kind <= indexOf(EventKind::Last); ++kind) {
    definitions << fmt::format("DFG{:x}NM\"{}\"\n", kind + 1, kindName(static_cast<EventKind>(kind)));
  }
  std::map<NameId, EventKind> kinds;
  for (const DescriptorId id : trace.nameIds.ids())
    kinds.emplace(trace.nameIds[id], trace.catalog.descriptors[id].kind);
  for (const auto& [name, kind] : kinds) {
    definitions << fmt::format("DF{:x}G{:x}NM{}\n", indexOf(name) + 1, indexOf(kind) + 1,
                               quotedName(trace.names[name].full));
  }
  for (const TrackId track : trace.tracksOf(TrackKind::Ranges)) {
    trace.forEach(track, analysis.scope().range, [&](EventRef, const Event& event) {
      if (!trace.descriptor(event).has(kOwnName)) return;
      definitions << fmt::format("DF{:x}G{:x}NM{}\n", functionOf(trace, event),
                                 indexOf(trace.descriptor(event).kind) + 1, quotedName(trace.wholeName(event)));
    });
  }
  writeEvents(analysis, std::move(cursors), events);
  for (std::ofstream* file : {&index, &definitions, &events}) file->close();
}

}  // namespace kernlane
