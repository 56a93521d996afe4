#include "model/query/events.h"

#include <absl/container/flat_hash_map.h>
#include <sqlite3.h>

#include <algorithm>
#include <numeric>

#include "model/records/names.h"
#include "model/trace/event_search.h"

namespace kernlane::query {
namespace {

using Test = Request::Test;

enum Field : std::uint8_t {
  kStart,
  kDuration,
  kShape,
  kCorrelation,
  kProcess,
  kThread,
  kDevice,
  kStream,
  kKind,
  kName,
  kNumbers
};
constexpr bool isLabel(int column) { return column == kKind || column == kName; }

/// Groups are gathered in passes of up to this many rows, so that they take bounded memory.
constexpr std::size_t kMostGathered = 3'000'000;

struct Row {
  Event event;
  TrackId track{};
  std::int64_t id = 0;
};

/// What all queries of one trace share.
struct Names {
  explicit Names(const Trace& trace) {
    for (const Name& name : trace.names) valid.push_back(validUtf8(name.full));
  }
  IdVector<NameId, std::string> valid;
};

/// The lanes, times and descriptors that a request leaves.
class Selection {
 public:
  Selection(const Analysis& analysis, const Names& names, const Request& request) : analysis_(analysis) {
    const Trace& trace = analysis.trace();
    TimeRange starts = TimeRange::all();
    for (const Request::Condition& condition : request.conditions) narrow(names, condition, starts);
    std::int64_t firstId = 0;
    for (const TrackId track : trace.tracks.ids()) {
      const bool isWanted =
          std::ranges::all_of(request.conditions, [&](const auto& each) { return suits(trace.key(track), each); });
      for (const Lane& lane : trace.tracks[track].lanes) {
        const IndexRange shown = isWanted ? lane.within(analysis.scope().range) : IndexRange();
        const IndexRange some = shown.empty() ? shown
                                              : IndexRange{std::max(shown.first, lane.countBefore(starts.begin)),
                                                           std::min(shown.last, lane.countBefore(starts.end))};
        if (some.first < some.last) parts_.push_back({&lane, some, track, firstId});
        firstId += static_cast<std::int64_t>(lane.size());
      }
    }
  }

  struct Position {
    std::size_t part = 0;
    std::size_t index = 0;
  };

  /// Calls `visit(row)` for the rows of the next chunk. False if there is none.
  template <class Visit>
  bool visitChunk(Position& at, const DescriptorSet& wanted, Visit visit) const {
    if (at.part == parts_.size()) return false;
    analysis_.stopIfAsked();
    const Part& part = parts_[at.part];
    const std::size_t first = std::max(at.index, part.some.first);
    const std::size_t last = std::min(part.some.last, (first / Chunk::kCapacity + 1) * Chunk::kCapacity);
    part.lane->forEachChunk({first, last}, [&](const Chunk& chunk, std::size_t base, IndexRange some) {
      if (!wanted.empty() && !mayHoldAny(chunk, wanted)) return;
      const Columns& columns = chunk.columns();
      for (std::size_t i = some.first; i < some.last; ++i) {
        if (wanted.empty() || wanted[columns.descriptor(i)] != 0)
          visit(Row{columns[i], part.track, part.firstId + static_cast<std::int64_t>(base + i)});
      }
    });
    at = last < part.some.last ? Position{at.part, last} : Position{at.part + 1};
    return true;
  }

  DescriptorSet descriptors;  ///< Empty for all.

 private:
  struct Part {
    const Lane* lane;
    IndexRange some;
    TrackId track;
    std::int64_t firstId;
  };

  static bool suits(const TrackKey& key, const Request::Condition& condition) {
    const auto* number = std::get_if<std::int64_t>(&condition.value);
    if (number == nullptr || condition.test != Test::Equals) return true;
    switch (condition.column) {
      case kProcess: return idCell(key.process) == *number;
      case kThread: return idCell(key.thread) == *number;
      case kDevice: return idCell(key.device) == *number;
      case kStream: return key.stream == *number;
      default: return true;
    }
  }

  void narrow(const Names& names, const Request::Condition& condition, TimeRange& starts) {
    const Trace& trace = analysis_.trace();
    if (const auto* number = std::get_if<std::int64_t>(&condition.value);
        number != nullptr && condition.column == kStart) {
      const Time time = trace.span.begin + std::clamp(*number, -kTimeLimit, kTimeLimit);
      if (condition.test != Test::AtMost) starts.begin = std::max(starts.begin, time);
      if (condition.test != Test::AtLeast) starts.end = std::min(starts.end, time + 1);
    }
    const auto* text = std::get_if<std::string>(&condition.value);
    if (text == nullptr || condition.test != Test::Equals || !isLabel(condition.column)) return;
    descriptors.resize(trace.catalog.descriptors.size(), 1);
    for (const DescriptorId id : descriptors.ids()) {
      const Descriptor& descriptor = trace.catalog.descriptors[id];
      const bool mayMatch = condition.column == kKind
                                ? *text == kindName(descriptor.kind)
                                : descriptor.has(kOwnName) || *text == names.valid[trace.nameIds[id]];
      if (!mayMatch) descriptors[id] = 0;
    }
  }

  const Analysis& analysis_;
  std::vector<Part> parts_;
};

/// Numbers the groups that rows fall into by their kinds, their names or both.
class Groups {
 public:
  Groups(const Trace& trace, const Names& names, const std::vector<int>& columns)
      : trace_(trace),
        byKind_(std::ranges::count(columns, kKind) > 0),
        byName_(std::ranges::count(columns, kName) > 0) {
    for (const DescriptorId id : trace.nameIds.ids())
      ofDescriptor_.push_back(number(trace.catalog.descriptors[id].kind, names.valid[trace.nameIds[id]]));
  }

  std::uint32_t of(const Event& event) {
    if (!dependsOnEvent(event.descriptor)) return ofDescriptor_[event.descriptor];
    return number(trace_.descriptor(event).kind, validUtf8(trace_.wholeName(event)));
  }
  bool dependsOnEvent(DescriptorId id) const { return byName_ && trace_.catalog.descriptors[id].has(kOwnName); }
  std::uint32_t of(DescriptorId id) const { return ofDescriptor_[id]; }
  std::size_t size() const { return numbers_.size(); }

 private:
  std::uint32_t number(EventKind kind, std::string name) {
    const std::pair key(std::string_view(byKind_ ? kindName(kind) : ""), byName_ ? std::move(name) : "");
    return numbers_.try_emplace(key, numbers_.size()).first->second;
  }

  const Trace& trace_;
  bool byKind_;
  bool byName_;
  absl::flat_hash_map<std::pair<std::string_view, std::string>, std::uint32_t> numbers_;
  IdVector<DescriptorId, std::uint32_t> ofDescriptor_;
};

class EventRows : public Rows {
 public:
  EventRows(const Analysis& analysis, const Names& names, const Request& request)
      : trace_(analysis.trace()), names_(names), selection_(analysis, names, request), wanted_(selection_.descriptors) {
    if (request.groups.empty()) return;
    groups_.emplace(trace_, names, request.groups);
    visitAll([&](const Row& row) {
      const std::uint32_t group = groups_->of(row.event);
      if (group >= counts_.size()) counts_.resize(groups_->size());
      ++counts_[group];
    });
  }

  bool next() override {
    for (++at_; at_ >= rows_.size(); at_ = 0) {
      rows_.clear();
      if (!(groups_ ? fillByGroup()
                    : selection_.visitChunk(position_, wanted_, [&](const Row& row) { rows_.push_back(row); })))
        return false;
    }
    return true;
  }

  std::int64_t id() const override { return rows_[at_].id; }

  void give(int column, sqlite3_context* to) const override {
    const Event& event = rows_[at_].event;
    const auto giveId = [&](std::optional<std::int64_t> id) {
      id ? sqlite3_result_int64(to, *id) : sqlite3_result_null(to);
    };
    switch (column) {
      case kStart: return sqlite3_result_int64(to, event.start - trace_.span.begin);
      case kDuration: return sqlite3_result_int64(to, event.duration);
      case kShape: return sqlite3_result_int64(to, shapeOf(trace_, event));
      case kCorrelation: return sqlite3_result_int64(to, trace_.correlationId(event));
      case kProcess: return giveId(idCell(trace_.key(rows_[at_].track).process));
      case kThread: return giveId(idCell(trace_.key(rows_[at_].track).thread));
      case kDevice: return giveId(idCell(trace_.key(rows_[at_].track).device));
      case kStream: return sqlite3_result_int64(to, trace_.key(rows_[at_].track).stream);
      case kKind: return sqlite3_result_text(to, kindName(trace_.descriptor(event).kind), -1, SQLITE_STATIC);
      case kName: return giveName(event, to);
      default: return giveId(static_cast<std::int64_t>(shapeNumbers()[column - kNumbers].of(trace_.descriptor(event))));
    }
  }

 private:
  void giveName(const Event& event, sqlite3_context* to) const {
    const auto put = [=](const std::string& name, sqlite3_destructor_type lifetime) {
      sqlite3_result_text(to, name.data(), static_cast<int>(name.size()), lifetime);
    };
    trace_.descriptor(event).has(kOwnName) ? put(validUtf8(trace_.wholeName(event)), SQLITE_TRANSIENT)
                                           : put(names_.valid[trace_.nameIds[event.descriptor]], SQLITE_STATIC);
  }

  template <class Visit>
  void visitAll(Visit visit) {
    for (Selection::Position at; selection_.visitChunk(at, wanted_, visit);) {
    }
  }

  /// Takes the groups that fit in one pass. One that does not fit by itself is read a chunk at a time.
  bool fillByGroup() {
    if (isStreaming_ && selection_.visitChunk(position_, wanted_, [&](const Row& row) {
          if (groups_->of(row.event) == pass_.first) rows_.push_back(row);
        }))
      return true;
    if (pass_.last == counts_.size()) return false;
    pass_ = {pass_.last, pass_.last + 1};
    std::size_t count = counts_[pass_.first];
    while (pass_.last < counts_.size() && count + counts_[pass_.last] <= kMostGathered) count += counts_[pass_.last++];
    const auto isInPass = [&](std::uint32_t group) { return group >= pass_.first && group < pass_.last; };
    wanted_ = selection_.descriptors;
    wanted_.resize(trace_.catalog.descriptors.size(), 1);
    for (const DescriptorId id : wanted_.ids()) {
      if (!groups_->dependsOnEvent(id) && !isInPass(groups_->of(id))) wanted_[id] = 0;
    }
    position_ = {};
    isStreaming_ = count > kMostGathered;
    if (isStreaming_) return true;

    std::vector<std::size_t> places(pass_.size());
    const auto counts = std::span(counts_).subspan(pass_.first, pass_.size());
    std::exclusive_scan(counts.begin(), counts.end(), places.begin(), std::size_t{0});
    rows_.resize(count);
    visitAll([&](const Row& row) {
      if (const std::uint32_t group = groups_->of(row.event); isInPass(group))
        rows_[places[group - pass_.first]++] = row;
    });
    return true;
  }

  const Trace& trace_;
  const Names& names_;
  Selection selection_;
  DescriptorSet wanted_;
  Selection::Position position_;
  std::vector<Row> rows_;
  std::size_t at_ = 0;

  std::optional<Groups> groups_;
  std::vector<std::size_t> counts_;
  IndexRange pass_;
  bool isStreaming_ = false;
};

class Events : public Relation {
 public:
  Events(const Analysis& analysis, bool hasShapes)
      : analysis_(analysis), names_(analysis.trace()), hasShapes_(hasShapes) {}

  std::string columns() const override {
    if (!hasShapes_) return kRecordColumns;
    std::string all = std::string(kRecordColumns) + ", kind TEXT, name TEXT";
    for (const ShapeNumber& number : shapeNumbers()) all.append(", ").append(number.key).append(" INTEGER");
    return all;
  }
  double rowCount() const override { return static_cast<double>(analysis_.trace().eventCount()); }
  bool canSkipBy(int column) const override {
    return isLabel(column) || isOneOf(static_cast<Field>(column), {kStart, kProcess, kThread, kDevice, kStream});
  }
  bool canGroupBy(int column) const override { return isLabel(column); }
  std::unique_ptr<Rows> read(const Request& request) const override {
    return std::make_unique<EventRows>(analysis_, names_, request);
  }

 private:
  const Analysis& analysis_;
  Names names_;
  bool hasShapes_;
};

}  // namespace

std::span<const ShapeNumber> shapeNumbers() {
  using Shape = const Descriptor&;
  static constexpr ShapeNumber kNumbers[] = {
      {"bytes", [](Shape shape) { return shape.bytes; }},
      {"grid_x", [](Shape shape) -> std::uint64_t { return shape.launch.grid[0]; }},
      {"grid_y", [](Shape shape) -> std::uint64_t { return shape.launch.grid[1]; }},
      {"grid_z", [](Shape shape) -> std::uint64_t { return shape.launch.grid[2]; }},
      {"block_x", [](Shape shape) -> std::uint64_t { return shape.launch.block[0]; }},
      {"block_y", [](Shape shape) -> std::uint64_t { return shape.launch.block[1]; }},
      {"block_z", [](Shape shape) -> std::uint64_t { return shape.launch.block[2]; }},
      {"registers", [](Shape shape) -> std::uint64_t { return shape.launch.registers; }},
      {"shared_bytes",
       [](Shape shape) -> std::uint64_t { return shape.launch.staticShared + shape.launch.dynamicShared; }},
      {"result", [](Shape shape) -> std::uint64_t { return shape.result; }}};
  return kNumbers;
}

std::unique_ptr<Relation> eventsRelation(const Analysis& analysis, bool hasShapes) {
  return std::make_unique<Events>(analysis, hasShapes);
}

}  // namespace kernlane::query
