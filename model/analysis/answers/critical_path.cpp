#include "model/analysis/answers/critical_path.h"

#include <numeric>

#include "model/analysis/graph/latencies.h"
#include "model/analysis/graph/passes.h"
#include "model/analysis/sweep/graph.h"
#include "model/analysis/threads/thread_lives.h"
#include "model/records/units.h"

namespace kernlane {
namespace {

/// Is shown the tape's nodes from last to first.
class PathWalker {
 public:
  PathWalker(CriticalPath& path, const ThreadLives& lives, Time end) : path_(path), lives_(lives), cursor_(end) {}

  bool done() const { return slot_ == kNoSlot && row_ == kNoRow && lockWaits_.empty() && !owed_; }
  Time reached() const { return cursor_; }

  void see(const Node& node) {
    if (owed_ && node.slot == owed_->first) prepend(path_.rows[node.row], std::exchange(owed_, {})->second);
    if (!lockWaits_.empty() && !node.isWork()) returnIfWaiter(node);
    if (slot_ != kNoSlot ? node.slot == slot_ : node.row == row_) pass(node);
  }

  void follow(Slot slot) { slot_ = slot; }

  /// The path goes on from the rank that arrived last.
  void see(const Graph::Meeting& meeting, std::span<const Graph::Arrival> arrivals) {
    if (slot_ == kNoSlot) return;
    const auto kernel =
        meeting.slot == kNoSlot ? std::ranges::find(arrivals, slot_, &Graph::Arrival::slot) : arrivals.end();
    if (arrivals.empty() || (slot_ != meeting.slot && kernel == arrivals.end())) return;
    if (kernel != arrivals.end()) goBackTo(meeting.time, kernel->row, isInferred_);
    const Slot last = std::ranges::max(arrivals, {}, [](const Graph::Arrival& each) { return each.span.begin; }).slot;
    if (kernel != arrivals.end() && last != slot_) isInferred_ = isInferred(meeting.basis);
    slot_ = last;
  }

  void pass(const Node& node) {
    const Link* edge = node.binding();
    if (node.isWork() && edge != nullptr && edge->kind != EdgeKind::HostFunction &&
        node.start - node.ready > kLongestLatency) {
      goBackTo(node.start, node.row, isInferred_);
      goBackTo(node.ready, node.row, true);
    }
    goBackTo(edge != nullptr ? node.ready : node.isWork() ? node.start : node.before, node.row, isInferred_);
    slot_ = edge != nullptr ? edge->slot : kNoSlot;
    row_ = edge != nullptr || node.isWork() || node.kind == NodeKind::Begin ? kNoRow : node.row;
    threadAtSlot_ = edge != nullptr && comesFromAThread(edge->kind) ? edge->thread : ThreadId::None;
    if (edge != nullptr && edge->kind == EdgeKind::Lock)
      lockWaits_.push_back({node.row, std::max(node.start, floor()), isInferred_});
    if (edge == nullptr || (edge->kind == EdgeKind::Stream && !isInferred(edge->basis))) return;
    // Had its helper's turn been none, the path would have come to the owner's earlier time all the same.
    const bool isBackAtOwner = comesFromAThread(edge->kind) && edge->thread == lives_[node.thread].owner;
    isInferred_ = isInferred(edge->basis) && !isBackAtOwner;
  }

 private:
  static constexpr std::uint32_t kNoRow = UINT32_MAX;

  struct LockWait {
    std::uint32_t row;
    Time began;
    bool wasInferred;
  };

  static void prepend(Stretches& backwards, TimeRange span) {
    if (backwards.empty() || backwards.back().begin != span.end) return backwards.push_back(span);
    backwards.back().begin = span.begin;
  }

  Time floor() const { return lockWaits_.empty() ? kNoTime : lockWaits_.back().began; }

  /// The path stays with a lock's holder only for as long as the waiter waited.
  void returnIfWaiter(const Node& node) {
    const auto wait = std::ranges::find(lockWaits_, node.row, &LockWait::row);
    if (wait == lockWaits_.end() || node.leaves) return;
    const LockWait left = *wait;
    lockWaits_.erase(wait, lockWaits_.end());
    if (slot_ != kNoSlot && threadAtSlot_ == ThreadId::None && left.began < cursor_ && !owed_) {
      owed_ = {slot_, {left.began, cursor_}};
      cursor_ = left.began;
    }
    const auto holder = threadAtSlot_ != ThreadId::None ? static_cast<std::uint32_t>(threadAtSlot_) : row_;
    goBackTo(left.began, holder != kNoRow ? holder : left.row, isInferred_);
    std::tie(slot_, row_, isInferred_) = std::tuple(kNoSlot, left.row, left.wasInferred);
  }

  /// The cursor never moves forward, so that a small skew between the clocks cannot count any time twice.
  void goBackTo(Time time, std::uint32_t row, bool isInferred) {
    time = std::max(time, floor());
    if (time >= cursor_) return;
    prepend(path_.rows[row], {time, cursor_});
    if (isInferred) prepend(path_.inferred, {time, cursor_});
    cursor_ = time;
  }

  CriticalPath& path_;
  const ThreadLives& lives_;
  Time cursor_;
  Slot slot_ = kNoSlot;
  std::uint32_t row_ = kNoRow;
  ThreadId threadAtSlot_ = ThreadId::None;
  bool isInferred_ = false;
  std::vector<LockWait> lockWaits_;
  std::optional<std::pair<Slot, TimeRange>> owed_;  ///< To a node that is yet to be seen.
};

}  // namespace

CriticalPath::CriticalPath(const Analysis& analysis) {
  const auto& graph = analysis.fact<Graph>();
  rows.resize(graph.tape.rows.size());
  if (graph.last.time == kNoTime) return;
  TapeReader reader(analysis.trace(), graph.tape);
  PathWalker walker(*this, analysis.fact<ThreadLives>(), graph.last.time);
  std::uint64_t position = graph.last.position;
  const Node last = reader.read(position / Tape::kNodesInBlock)[position % Tape::kNodesInBlock];
  auto meeting = std::ranges::lower_bound(graph.meetings, position, {}, &Graph::Meeting::position);
  if (last.meets) {
    const auto holdsIt = [&](const Graph::Meeting& each) {
      return each.slot == kNoSlot && std::ranges::count(graph.arrivalsAt(each), last.slot, &Graph::Arrival::slot) > 0;
    };
    meeting = std::find_if(meeting, graph.meetings.end(), holdsIt);
    position = meeting++->position + 1;
    walker.follow(last.slot);
  } else {
    walker.pass(last);
  }
  std::vector<std::size_t> blocks((position + Tape::kNodesInBlock - 1) / Tape::kNodesInBlock);
  std::iota(blocks.rbegin(), blocks.rend(), 0);
  const auto walk = [&](std::span<const Node> nodes, std::size_t) {
    if (walker.done()) return;
    for (const Node& node : std::views::reverse(nodes.first((position - 1) % Tape::kNodesInBlock + 1))) {
      for (--position; meeting != graph.meetings.begin() && meeting[-1].position == position; --meeting)
        walker.see(meeting[-1], graph.arrivalsAt(meeting[-1]));
      walker.see(node);
    }
  };
  readBlocks(analysis, graph.tape, blocks, {walk});
  span = {walker.reached(), graph.last.time};
  std::ranges::reverse(inferred);
  for (Stretches& row : rows) {
    std::ranges::reverse(row);
    row.shrink_to_fit();
  }
}

double CriticalPath::inferredShare(const Stretches& stretches) const {
  StretchCursor cursor(inferred);
  Duration part = 0;
  for (const TimeRange stretch : stretches) part += cursor.timeIn(stretch);
  return shareOf(part, StretchCursor(stretches).timeIn(span));
}

}  // namespace kernlane
