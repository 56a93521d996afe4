#pragma once

#include <array>

#include "model/analysis/cpu_share.h"
#include "model/analysis/dependency_graph.h"
#include "model/analysis/thread_context.h"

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
};
constexpr std::size_t kActivityCount = indexOf(Activity::Overhead) + 1;

struct ActivityName {
  const char* key;
  const char* title;
};
ActivityName nameOf(Activity activity);

/// What a thread does in a step, apart from waiting for the GPU.
Activity activityOf(Role role);

/// A stretch of a thread's time with one activity throughout.
struct Piece {
  TimeRange span;
  Activity activity{};
  const Step* step = nullptr;  ///< The step that it is part of, or that comes next if it is the thread's own time.
  NameId range = kNoName;
  bool inDriverWork = false;
};

/// Cuts threads' time into pieces. The thread charts, the causes of idle gaps and the findings all count with this,
/// so they agree.
class PieceCutter {
 public:
  explicit PieceCutter(const Analysis& analysis)
      : graph_(analysis.get<DependencyGraph>()),
        context_(analysis.get<ThreadContext>()),
        shares_(analysis.trace(), graph_.steps.lives) {}

  /// Calls `visit(piece)` for the part within `range` of the thread's own time before a step.
  template <class Visit>
  void cutGap(const Step& step, TimeRange range, Visit visit) {
    cut(step, graph_.steps.gapBefore(step).clippedTo(range), Activity::OutsideCuda, [&](Piece piece) {
      const auto share =
          piece.activity == Activity::OutsideCuda ? shares_.during(step.thread, piece.span) : std::nullopt;
      if (!share) return visit(piece);
      // The samples give the share, not the order.
      const Time split = piece.span.begin + static_cast<Duration>(static_cast<double>(piece.span.length()) * *share);
      if (split > piece.span.begin) visit(Piece{{piece.span.begin, split}, Activity::OwnWork, &step, piece.range});
      if (split < piece.span.end) visit(Piece{{split, piece.span.end}, Activity::Blocked, &step, piece.range});
    });
  }

  /// The same for the step itself.
  template <class Visit>
  void cutStep(std::uint32_t position, TimeRange range, Visit visit) {
    const Step& step = graph_.steps.all[position];
    if (step.end <= range.begin || step.start >= range.end) return;
    const Time waitEnd = endOfWait(position);
    cut(step, TimeRange{step.start, waitEnd}.clippedTo(range), Activity::WaitingForGpu, visit);
    cut(step, TimeRange{waitEnd, step.end}.clippedTo(range), activityOf(step.role), visit);
  }

 private:
  template <class Visit>
  void cut(const Step& step, TimeRange span, Activity activity, Visit visit) {
    using Owner = ThreadContext::Stretch::Owner;
    context_.forEach(step.thread, span, [&](TimeRange part, const ThreadContext::Stretch& stretch) {
      const bool isDriver = stretch.owner == Owner::Driver && activity != Activity::WaitingForGpu;
      visit(Piece{part,
                  stretch.owner == Owner::Profiler                ? Activity::Overhead
                  : isDriver && activity == Activity::OutsideCuda ? Activity::OtherCuda
                                                                  : activity,
                  &step, stretch.range, isDriver});
    });
  }

  Time endOfWait(std::uint32_t position) const;

  const DependencyGraph& graph_;
  ThreadContext::Reader context_;
  CpuShares shares_;
};

/// Where each thread's time within the window went. The parts add up to its lifetime there.
struct ThreadTimes {
  explicit ThreadTimes(const Analysis& analysis);

  using Parts = std::array<Duration, kActivityCount>;
  std::map<ThreadId, Parts> parts;
};

}  // namespace kernlane
