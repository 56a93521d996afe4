#include "model/analysis/answers/critical_path.h"

#include "model/analysis/graph/latencies.h"
#include "model/analysis/sweep/graph.h"
#include "model/analysis/threads/thread_lives.h"
#include "model/records/units.h"

namespace kernlane {
namespace {

/// Is shown the tape's nodes from last to first.
class PathWalker {
 public:
  PathWalker(CriticalPath& path, const ThreadLives& lives, Time end) : path_(path), lives_(lives), cursor_(end) {}

  bool done() const { return slot_ == kNoSlot && row_ == kNoRow; }
  Time reached() const { return cursor_; }
  bool wants(const Node& node) const { return slot_ != kNoSlot ? node.slot == slot_ : node.row == row_; }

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
    if (edge == nullptr || (edge->kind == EdgeKind::Stream && edge->basis < Basis::Inferred)) return;
    // Had its helper's turn been none, the path would have come to the owner's earlier time all the same.
    const bool isBackAtOwner = edge->kind >= EdgeKind::ThreadStart && edge->thread == lives_[node.thread].owner;
    isInferred_ = edge->basis >= Basis::Inferred && !isBackAtOwner;
  }

 private:
  static constexpr std::uint32_t kNoRow = UINT32_MAX;

  static void prepend(Stretches& backwards, TimeRange span) {
    if (backwards.empty() || backwards.back().begin != span.end) return backwards.push_back(span);
    backwards.back().begin = span.begin;
  }

  /// The cursor never moves forward, so that a small skew between the clocks cannot count any time twice.
  void goBackTo(Time time, std::uint32_t row, bool isInferred) {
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
  bool isInferred_ = false;
};

}  // namespace

CriticalPath::CriticalPath(const Analysis& analysis) {
  const auto& graph = analysis.fact<Graph>();
  rows.resize(graph.tape.rows.size());
  if (graph.last.time == kNoTime) return;
  TapeReader reader(analysis.trace(), graph.tape);
  PathWalker walker(*this, analysis.fact<ThreadLives>(), graph.last.time);
  std::size_t block = graph.last.position / Tape::kNodesInBlock;
  std::span<const Node> nodes = reader.read(block).first(graph.last.position % Tape::kNodesInBlock + 1);
  walker.pass(nodes.back());
  for (nodes = nodes.first(nodes.size() - 1);; nodes = reader.read(--block)) {
    analysis.stopIfAsked();
    for (const Node& node : std::views::reverse(nodes)) {
      if (walker.wants(node)) walker.pass(node);
    }
    if (walker.done() || block == 0) break;
  }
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
