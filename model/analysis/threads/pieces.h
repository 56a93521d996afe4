#pragma once

#include "model/analysis/graph/node.h"
#include "model/analysis/threads/cpu_share.h"
#include "model/analysis/threads/thread_context.h"
#include "model/records/units.h"

namespace kernlane {

/// What a thread can be doing.
enum class Activity : std::uint8_t {
  OwnWork,
  OutsideCuda,  ///< Working or blocked: the file cannot tell which.
  Blocked,
  Launching,
  Copying,
  Allocating,
  WaitingForGpu,
  WaitingForThread,
  OtherCuda,
  Overhead,
  Last = Overhead
};
constexpr std::size_t kActivityCount = indexOf(Activity::Last) + 1;

struct ActivityName {
  const char* key;
  const char* title;
};
ActivityName nameOf(Activity activity);

constexpr Activity activityOf(Role call) {
  if (call == Role::Launch || call == Role::Memset) return Activity::Launching;
  if (isCopy(call)) return Activity::Copying;
  if (managesMemory(call)) return Activity::Allocating;
  return isWait(call) ? Activity::WaitingForGpu : Activity::OtherCuda;
}

/// A stretch of a thread's time with one activity throughout.
struct Piece {
  TimeRange span;
  Activity activity{};
  NameId range = NameId::None;
  std::optional<DescriptorId> obstacle;
  bool isRunnable = false;
  bool inDriverWork = false;
  bool isCompiling = false;
  bool isTalking = false;

  bool isOwnTime() const { return isOneOf(activity, {Activity::OwnWork, Activity::OutsideCuda, Activity::Blocked}); }
};

/// Cuts threads' time into pieces. The thread charts, the causes of idle gaps and the findings all count with this,
/// so they agree. A piece is the same whatever range it is seen through.
class PieceCutter {
 public:
  explicit PieceCutter(const Analysis& analysis)
      : context_(analysis.trace()), shares_(analysis.trace(), analysis.fact<ThreadLives>()) {
    const Trace& trace = analysis.trace();
    const bool hasSwitches = !trace.tracksOf(TrackKind::Scheduling).empty();
    for (const ThreadId id : trace.catalog.threads.ids()) {
      const bool isWatched = hasSwitches && trace.catalog.processes[trace.catalog.threads[id].process].waitsRecorded;
      showsAbsences_.push_back(isWatched || trace.trackOf(TrackKind::Scheduling, id) ? 1 : 0);
    }
  }

  /// Calls `visit(piece)` for the part within `range` of the pause before a thread's node.
  template <class Visit>
  void cutPause(const Node& node, TimeRange range, Visit visit) {
    context_.forEach(node.thread, node.pause().clippedTo(range), false, [&](TimeRange part, const Stretch& stretch) {
      Piece piece = pieceOf(part, stretch, Activity::OutsideCuda);
      if (piece.activity == Activity::OutsideCuda && showsAbsences_[node.thread] != 0)
        piece.activity = Activity::OwnWork;
      const TimeRange whole = stretch.span.clippedTo(node.pause());
      const auto share = piece.activity == Activity::OutsideCuda ? shares_.during(node.thread, whole) : std::nullopt;
      if (!share) return visit(piece);
      // The samples give the share, not the order.
      const Time split = whole.begin + scaled(whole.length(), *share);
      piece.activity = Activity::OwnWork;
      if (piece.span = part.clippedTo({whole.begin, split}); !piece.span.empty()) visit(piece);
      piece.activity = Activity::Blocked;
      if (piece.span = part.clippedTo({split, whole.end}); !piece.span.empty()) visit(piece);
    });
  }

  /// The same for the node itself. While its own copy runs, a thread is copying and not waiting.
  template <class Visit>
  void cutNode(const Node& node, TimeRange range, Visit visit) {
    const Activity activity = activityOf(node);
    const Time waitEnd = activity == Activity::WaitingForThread ? node.start : node.queuedUntil;
    for (const auto& [span, doing] : {std::pair(TimeRange{node.start, waitEnd}, Activity::WaitingForGpu),
                                      std::pair(TimeRange{waitEnd, node.span().end}, activity)}) {
      context_.forEach(node.thread, span.clippedTo(range), true,
                       [&](TimeRange part, const Stretch& stretch) { visit(pieceOf(part, stretch, doing)); });
    }
  }

  /// The share of a call's time other than waiting that is in pieces which are `wanted`.
  template <class Wanted>
  double shareOfCost(Node node, Wanted wanted) {
    node.leaves = true;
    Duration time = 0;
    cutNode(node, {node.ready, node.end}, [&](const Piece& piece) { time += wanted(piece) ? piece.span.length() : 0; });
    return shareOf(time, node.end - node.ready);
  }

 private:
  using Stretch = ThreadContext::Stretch;

  static Activity activityOf(const Node& node) {
    if (node.kind != NodeKind::Call)
      return node.kind == NodeKind::ThreadWait ? Activity::WaitingForThread : Activity::WaitingForGpu;
    return kernlane::activityOf(node.role);
  }

  static Piece pieceOf(TimeRange span, const Stretch& stretch, Activity activity) {
    using Owner = ThreadContext::Owner;
    const bool isDriver = stretch.owner == Owner::Driver && activity != Activity::WaitingForGpu;
    if (stretch.owner == Owner::Profiler) {
      activity = Activity::Overhead;
    } else if (activity == Activity::OutsideCuda && stretch.isTalking) {
      activity = Activity::WaitingForThread;
    } else if (activity == Activity::OutsideCuda && (isDriver || stretch.obstacle)) {
      activity = isDriver ? Activity::OtherCuda : Activity::Blocked;
    }
    return {span,
            activity,
            stretch.range,
            stretch.obstacle,
            stretch.isRunnable,
            isDriver,
            stretch.isCompiling,
            stretch.isTalking};
  }

  ThreadContext context_;
  CpuShares shares_;
  IdVector<ThreadId, char> showsAbsences_;
};

}  // namespace kernlane
