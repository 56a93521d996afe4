#include "model/analysis/answers/path_account.h"

#include <absl/container/flat_hash_map.h>

#include "model/analysis/answers/critical_path.h"
#include "model/analysis/answers/steps.h"
#include "model/analysis/graph/latencies.h"
#include "model/analysis/graph/passes.h"
#include "model/analysis/sweep/graph.h"
#include "model/analysis/threads/pieces.h"
#include "model/records/frameworks.h"

namespace kernlane {
namespace {

Use useOfPause(const Piece& piece) {
  switch (piece.activity) {
    case Activity::OwnWork: return Use::OwnWork;
    case Activity::OutsideCuda: return Use::OutsideCuda;
    case Activity::Blocked: return Use::Blocked;
    default: return piece.inDriverWork ? Use::Driver : Use::Profiler;
  }
}

/// PyTorch takes 5 to 100 µs for an operator, and under its own profiler up to this.
constexpr Duration kFrameworksPause = 300 * kMicrosecond;
/// A plain loop goes from one launch to the next within this.
constexpr Duration kPlainPause = 20 * kMicrosecond;
/// Any model's step has more launches than this.
constexpr std::int64_t kManyLaunches = 20;

using Key = PathAccount::Key;

struct KeyHash {
  std::size_t operator()(const Key& key) const {
    return absl::HashOf(indexOf(key.thread) << 32 | indexOf(key.name), std::uint64_t{key.step} << 8 | indexOf(key.use),
                        key.obstacle);
  }
};

class Accountant {
 public:
  Accountant(const Analysis& analysis, TimeRange range, PathAccount& account)
      : trace_(analysis.trace()),
        tape_(analysis.fact<Graph>().tape),
        phases_(analysis.fact<Phases>()),
        brief_(analysis),
        cutter_(analysis),
        range_(range),
        account_(account),
        phaseCursor_(phases_.spans),
        uses_(trace_.catalog.descriptors.size()),
        isSampled_(!trace_.tracksOf(TrackKind::Hotspots).empty()) {
    for (const Stretches& row : analysis.fact<CriticalPath>().rows) path_.emplace_back(row);
  }

  void see(const Node& node) {
    const TimeRange reach{node.isWork() ? std::min(node.leadIn().begin, node.start) : std::min(node.before, node.ready),
                          node.span().end};
    path_[node.row].forEach(reach.clippedTo(range_),
                            [&](TimeRange part) { node.isWork() ? addWork(node, part) : addThread(node, part); });
    if (node.isWork() || node.links.empty()) return;
    const Duration waited = TimeRange{node.start, node.ready}.clippedTo(range_).length();
    if (waited == 0) return;
    auto& waiting = account_.waiting[{node.thread, node.hasEvent() ? trace_.nameIds[node.descriptor] : NameId::None}];
    waiting.time += waited;
    if (node.hasEvent()) waiting.example = tape_.refOf(node);
  }

 private:
  Use useOf(DescriptorId id) {
    if (!uses_[id]) {
      const Descriptor& work = trace_.catalog.descriptors[id];
      uses_[id] = work.crossesTheBus() || work.copy == CopyKind::Peer    ? Use::Copy
                  : hasTrait(trace_.name(id).full, Trait::Communication) ? Use::Communication
                                                                         : Use::Kernel;
    }
    return *uses_[id];
  }

  void addWork(const Node& node, TimeRange part) {
    const Use delay = node.waitsForHostFunction()                 ? Use::HostFunction
                      : node.start - node.ready > kLongestLatency ? Use::Unknown
                                                                  : Use::Latency;
    add({.thread = node.thread, .use = delay, .isForTransfer = transferOf(trace_, node) != nullptr},
        part.clippedTo(node.leadIn()), nullptr);
    Key key{.thread = node.thread, .name = trace_.nameIds[node.descriptor], .use = useOf(node.descriptor)};
    if (const Descriptor& copy = trace_.catalog.descriptors[node.descriptor]; key.use == Use::Copy)
      key.isBrief = copy.touchesPageableMemory() || isTiny(&copy);
    add(key, part.clippedTo(node.span()), &node);
  }

  void addThread(const Node& node, TimeRange part) {
    if (node.kind == NodeKind::Begin) return add({.thread = node.thread, .use = Use::Join}, part, nullptr);
    const bool isTransfer = transferOf(trace_, node) != nullptr;
    cutter_.cutPause(node, part, [&](const Piece& piece) {
      if (piece.isTalking) return addTalk(node, piece);
      Key key{.thread = node.thread, .name = piece.range, .isCompiling = piece.isCompiling};
      key.use = useOfPause(piece);
      key.obstacle = piece.obstacle;
      key.isBrief = brief_.comesBefore(node) && !piece.isRunnable;
      key.isForTransfer = key.isBrief && isTransfer;
      add(key, piece.span, nullptr);
    });
    cutter_.cutNode(node, part, [&](const Piece& piece) {
      if (piece.isTalking && !node.hasEvent()) return addTalk(node, piece);
      if (piece.isRunnable && node.hasEvent())
        return add({.thread = node.thread, .obstacle = piece.obstacle, .use = Use::Blocked}, piece.span, nullptr);
      if (piece.activity == Activity::Overhead || !node.hasEvent() || node.waitsForHostFunction()) {
        const Use use = piece.activity == Activity::Overhead ? Use::Profiler
                        : node.kind == NodeKind::ThreadWait  ? Use::Join
                        : node.hasEvent()                    ? Use::HostFunction
                                                             : Use::Latency;
        return add({.thread = node.thread, .use = use}, piece.span, nullptr);
      }
      const bool loadsCode = (piece.inDriverWork && node.role != Role::StartUp) || node.role == Role::ModuleLoad;
      add({.thread = node.thread,
           .name = trace_.nameIds[node.descriptor],
           .use = loadsCode ? Use::Driver : Use::Call,
           .role = node.role,
           .isCompiling = piece.isCompiling,
           .isForTransfer = isTransfer},
          piece.span, &node);
    });
  }

  void addTalk(const Node& node, const Piece& piece) {
    add({.thread = node.thread, .name = piece.range, .use = Use::Communication}, piece.span, nullptr);
  }

  void add(Key key, TimeRange span, const Node* event) {
    // A worker's stall begins while the loop still lives on its queue, but belongs to the step that it makes slow.
    const std::size_t last = key.isOwnTime() && !span.empty() ? phaseCursor_.seek(span.end - 1) : SIZE_MAX;
    const bool endsInASlowStep = last != SIZE_MAX && phases_.parts[last].phase == Phase::SlowStep;
    while (!span.empty()) {
      std::size_t at = phaseCursor_.seek(span.begin);
      const TimeRange part = span.clippedTo(phases_.spans[at]);
      span.begin = part.end;
      if (endsInASlowStep && phases_.parts[at].phase == Phase::Steady) at = last;
      std::tie(key.phase, key.step) = std::pair(phases_.parts[at].phase, phases_.parts[at].step);
      const auto [position, added] = positions_.try_emplace(key, account_.entries.size());
      if (added) account_.entries.push_back({key});
      PathAccount::Entry& entry = account_.entries[position->second];
      entry.time += part.length();
      ++entry.count;
      if (part.length() > entry.longest.length()) {
        entry.longest = part;
        if (event != nullptr) entry.example = tape_.refOf(*event);
      }
      if (key.phase != Phase::SlowStep && key.phase != Phase::WarmUp && entry.instances.wouldKeep(part.length()))
        entry.instances.add(
            {part, event != nullptr ? std::optional(tape_.refOf(*event)) : std::nullopt, part.length()});
      if (added && isSampled_ && isOneOf(key.use, {Use::OwnWork, Use::OutsideCuda}))
        entry.functions.emplace(trace_, key.thread);
      if (entry.functions) entry.functions->add(part);
    }
  }

  const Trace& trace_;
  const Tape& tape_;
  const Phases& phases_;
  BriefPauses brief_;
  PieceCutter cutter_;
  TimeRange range_;
  PathAccount& account_;
  std::vector<StretchCursor> path_;
  StretchCursor phaseCursor_;
  IdVector<DescriptorId, std::optional<Use>> uses_;
  bool isSampled_;
  absl::flat_hash_map<Key, std::size_t, KeyHash> positions_;
};

struct WholeAccount : PathAccount {
  explicit WholeAccount(const Analysis& analysis) : PathAccount(analysis, analysis.trace().span) {}
};

struct WindowAccount : PathAccount {
  explicit WindowAccount(const Analysis& analysis) : PathAccount(analysis, analysis.window()) {}
};

}  // namespace

BriefPauses::BriefPauses(const Analysis& analysis) {
  const auto& steps = analysis.fact<Steps>();
  limit_ = steps.all.empty() || steps.callsInEach >= kManyLaunches ? kFrameworksPause : kPlainPause;
}

PathAccount::PathAccount(const Analysis& analysis, TimeRange range) {
  Accountant accountant(analysis, range, *this);
  forEachBlock(analysis, analysis.fact<Graph>().tape, range, [&](std::span<const Node> nodes) {
    for (const Node& node : nodes) accountant.see(node);
  });
}

const PathAccount& wholePathAccount(const Analysis& analysis) { return analysis.fact<WholeAccount>(); }

const PathAccount& pathAccount(const Analysis& analysis) {
  return analysis.window() == analysis.trace().span ? wholePathAccount(analysis) : analysis.get<WindowAccount>();
}

std::vector<PathTotal> pathTotals(const Analysis& analysis) {
  const Trace& trace = analysis.trace();
  std::map<std::tuple<std::string_view, NameId, ThreadId>, PathTotal> totals;
  const auto totalOf = [&](Use use, NameId name, ThreadId thread, std::optional<EventRef> example) -> PathTotal& {
    const std::optional descriptor = example ? std::optional(trace.event(*example).descriptor) : std::nullopt;
    using Words = std::pair<const char*, const char*>;
    const auto [kind, plain] = descriptor             ? Words(kindName(trace.catalog.descriptors[*descriptor].kind), "")
                               : use == Use::Latency  ? Words("latency", "(launch latency)")
                               : use == Use::Join     ? Words("join", "(starting or joining a thread)")
                               : use == Use::Profiler ? Words("overhead", "(profiler)")
                               : use == Use::Communication ? Words("communication", "")
                               : use == Use::HostFunction  ? Words("host_function", "(host function)")
                               : use == Use::Unknown ? Words("unknown", "(a delay that the trace does not explain)")
                                                     : Words("cpu", "(outside any range)");
    if (use == Use::Profiler) name = NameId::None;
    const auto [total, added] = totals.try_emplace({kind, name, thread});
    if (added)
      total->second = {kind,   name == NameId::None ? Name{plain, plain} : trace.names[name], thread, descriptor, 0, 0,
                       example};
    return total->second;
  };
  const PathAccount& account = pathAccount(analysis);
  for (const PathAccount::Entry& entry : account.entries)
    totalOf(entry.use, entry.name, entry.thread, entry.example).critical += entry.time;
  for (const auto& [key, waiting] : account.waiting)
    totalOf(Use::Join, key.second, key.first, waiting.example).waiting += waiting.time;

  std::vector<PathTotal> list;
  for (auto& [key, total] : totals) {
    if (analysis.scope().includes(total.thread)) list.push_back(std::move(total));
  }
  std::ranges::stable_sort(list, std::greater(),
                           [](const PathTotal& total) { return std::pair(total.critical, total.waiting); });
  return list;
}

}  // namespace kernlane
