#include "model/analysis/idle_gaps.h"

#include <algorithm>
#include <unordered_map>

namespace kernlane {
namespace {

/// Queued work that starts later than this, with nothing known in its way, is not put down to latency.
constexpr Duration kLongestLatency = 200 * kMicrosecond;
constexpr Duration kShownInParts = 100 * kMicrosecond;

/// Explains one GPU's gaps, which must be given in order.
class GapExplainer {
 public:
  GapExplainer(const Analysis& analysis, GpuId gpu, std::vector<IdleGaps::Total>& totals)
      : trace_(analysis.trace()),
        graph_(analysis.get<DependencyGraph>()),
        steps_(graph_.steps),
        cutter_(analysis),
        gpu_(gpu),
        totals_(totals),
        cursors_(steps_.byThread.size()) {}

  /// `next` is the operation that ends the gap, or kNone.
  void explain(TimeRange gap, std::uint32_t next) {
    parts_.clear();
    if (next == kNone) {
      note(gap, IdleCause::NoMoreWork, ThreadId::None);
    } else {
      explainWaitFor(gap, next);
    }
    if (gap.length() < kShownInParts) {
      lane_.append({gap.begin, gap.length(), std::ranges::max(parts_, {}, &Event::duration).descriptor});
    } else {
      for (const Event& part : parts_) lane_.append(part);
    }
  }

  Lane lane() const { return lane_.snapshot(); }

 private:
  void explainWaitFor(TimeRange gap, std::uint32_t next) {
    const DependencyGraph::OperationNode& node = graph_.operations[next];
    ThreadId thread = ThreadId::None;
    Time explained = gap.begin;
    const auto upTo = [&](Time time) {
      const TimeRange part{explained, std::clamp(time, explained, gap.end)};
      explained = part.end;
      return part;
    };
    if (node.step != kNone) {
      thread = steps_.all[node.step].thread;
      explainThread(thread, upTo(steps_.all[node.step].end));
    }
    if (const std::uint32_t ahead = node.queuedBehind.operation; ahead != kNone) {
      note(upTo(graph_.workload.operations[ahead].end), IdleCause::OtherStream, thread);
    }
    const TimeRange rest = upTo(gap.end);
    const bool isLatency = node.step != kNone && rest.length() <= kLongestLatency;
    note(rest, isLatency ? IdleCause::LaunchLatency : IdleCause::Unknown, thread);
  }

  void explainThread(ThreadId thread, TimeRange span) {
    if (span.empty()) return;
    const std::vector<std::uint32_t>& own = steps_.byThread[thread];
    // Before a thread existed, the one that was yet to start it is the cause.
    if (const TimeRange unborn = span.clippedTo({-kTimeLimit, steps_.all[own.front()].start}); !unborn.empty()) {
      const std::optional<Cue>& starter = steps_.lives.at(thread).startedBy;
      if (starter) {
        explainThread(starter->thread, unborn);
      } else {
        note(unborn, IdleCause::Unknown, thread);
      }
    }
    std::size_t& at = cursors_[thread];
    while (at + 1 < own.size() && steps_.all[own[at]].end <= span.begin) ++at;
    const auto add = [&](const Piece& piece) {
      const IdleCause cause = causeOf(piece);
      note(piece.span, cause, thread, cause <= IdleCause::Blocked ? piece.range : kNoName);
    };
    for (std::size_t i = at; i < own.size(); ++i) {
      cutter_.cutGap(steps_.all[own[i]], span, add);
      cutter_.cutStep(own[i], span, add);
      if (steps_.all[own[i]].end >= span.end) return;
    }
    note(span.clippedTo({steps_.all[own.back()].end, kTimeLimit}), IdleCause::Unknown, thread);
  }

  bool isPageable(const Step& step) const {
    return std::ranges::any_of(graph_.workload.issuedBy(step.call), [&](std::uint32_t operation) {
      return trace_.catalog.descriptors[graph_.workload.operations[operation].descriptor].touchesPageableMemory();
    });
  }

  IdleCause causeOf(const Piece& piece) const {
    const Role role = piece.step->role;
    if (piece.inDriverWork && role != Role::StartUp) return IdleCause::ModuleLoading;
    switch (piece.activity) {
      case Activity::OwnWork: return IdleCause::OwnWork;
      case Activity::OutsideCuda: return IdleCause::OutsideCuda;
      case Activity::Blocked: return IdleCause::Blocked;
      case Activity::Launching: return IdleCause::LaunchLatency;
      case Activity::Copying: return isPageable(*piece.step) ? IdleCause::PageableCopy : IdleCause::Copy;
      case Activity::Allocating: return IdleCause::Allocation;
      case Activity::WaitingForGpu: return IdleCause::Synchronisation;
      case Activity::WaitingForThread: return IdleCause::WaitingForThread;
      case Activity::Overhead: return IdleCause::Overhead;
      case Activity::OtherCuda: break;
    }
    return role == Role::StartUp      ? IdleCause::StartUp
           : role == Role::ModuleLoad ? IdleCause::ModuleLoading
                                      : IdleCause::OtherCall;
  }

  void note(TimeRange span, IdleCause cause, ThreadId thread, NameId range = kNoName) {
    if (span.empty()) return;
    const std::uint64_t key = (indexOf(range) << 32 | indexOf(thread)) * kIdleCauseCount + indexOf(cause);
    const auto [entry, added] = positions_.try_emplace(key, static_cast<DescriptorId>(totals_.size()));
    if (added) totals_.push_back({{gpu_, cause, thread, range}});
    if (!parts_.empty() && parts_.back().descriptor == entry->second) {
      parts_.back().duration += span.length();
    } else {
      parts_.push_back({span.begin, span.length(), entry->second});
    }
    IdleGaps::Total& total = totals_[indexOf(entry->second)];
    total.idle += span.length();
    if (parts_.back().duration > total.longest.length()) total.longest = parts_.back().span();
  }

  const Trace& trace_;
  const DependencyGraph& graph_;
  const Steps& steps_;
  PieceCutter cutter_;
  GpuId gpu_;
  std::vector<IdleGaps::Total>& totals_;
  IdVector<ThreadId, std::size_t> cursors_;
  std::unordered_map<std::uint64_t, DescriptorId> positions_;
  std::vector<Event> parts_;
  LaneBuilder lane_;
};

}  // namespace

ActivityName nameOf(IdleCause cause) {
  constexpr std::array<ActivityName, kIdleCauseCount> kNames{{{"own_work", "Own CPU work"},
                                                              {"outside_cuda", "Outside CUDA"},
                                                              {"blocked", "Blocked"},
                                                              {"synchronisation", "Synchronisation"},
                                                              {"pageable_copy", "Pageable copy"},
                                                              {"copy", "Issuing a copy"},
                                                              {"allocation", "Allocation"},
                                                              {"module_loading", "Module loading"},
                                                              {"start_up", "Starting CUDA"},
                                                              {"other_call", "Other CUDA call"},
                                                              {"launch_latency", "Launch latency"},
                                                              {"other_stream", "Another stream's work"},
                                                              {"waiting_thread", "Waiting for a thread"},
                                                              {"overhead", "Profiler overhead"},
                                                              {"no_more_work", "No more work"},
                                                              {"unknown", "Unknown"}}};
  return kNames[indexOf(cause)];
}

IdleGaps::IdleGaps(const Analysis& analysis) {
  const Trace& trace = analysis.trace();
  const Workload& workload = analysis.workload();
  const TimeRange window = analysis.window();
  for (const GpuId gpu : trace.gpus.ids()) {
    analysis.stopIfAsked();
    GapExplainer explainer(analysis, gpu, totals);
    Time busyUntil = window.begin;
    workload.forEachInOrder(trace.gpus[gpu].streams, [&](std::uint32_t position) {
      const Operation& operation = workload.operations[position];
      if (operation.start > busyUntil) explainer.explain({busyUntil, operation.start}, position);
      busyUntil = std::max(busyUntil, operation.end);
    });
    if (busyUntil < window.end) explainer.explain({busyUntil, window.end}, kNone);
    lanes.push_back(explainer.lane());
  }
}

}  // namespace kernlane
