#include "model/analysis/answers/idle_gaps.h"

#include <absl/container/flat_hash_map.h>

#include "model/analysis/graph/history.h"
#include "model/analysis/graph/latencies.h"
#include "model/analysis/sweep/graph.h"

namespace kernlane {
namespace {

/// Threads that wait for one another are followed this far.
constexpr int kLongestChain = 8;

/// Explains gaps, which must be given in order for each GPU.
class GapExplainer {
 public:
  GapExplainer(const Analysis& analysis, History& history, std::vector<IdleGaps::Total>& totals,
               const IdleGaps::PartVisitor& visit)
      : analysis_(analysis),
        visit_(visit),
        trace_(analysis.trace()),
        lives_(analysis.fact<ThreadLives>()),
        history_(history),
        cutter_(analysis),
        totals_(totals),
        isSampled_(!trace_.tracksOf(TrackKind::Hotspots).empty()) {}

  /// `next` is the work that ends the gap, if any does, and lies in `block`.
  void explain(GpuId gpu, TimeRange gap, const Node* next, std::size_t block) {
    gpu_ = gpu;
    block_ = block;
    parts_.clear();
    next != nullptr ? explainWaitFor(gap, *next) : note(gap, IdleCause::NoMoreWork, ThreadId::None);
  }

  /// Adds the gap that was explained last, with its largest cause. A range is named if it has half of that.
  void draw(TimeRange gap, LaneBuilder& lane) {
    const auto reasonOf = [this](const Event& part) { return totals_[indexOf(part.descriptor)].reason; };
    const auto bare = [](IdleGaps::Reason reason) { return reason.range = NameId::None, reason; };
    const auto largest = [this](const auto& keyOf) {
      std::pair<Duration, DescriptorId> best;
      Duration sum = 0;
      for (std::size_t i = 0; i < parts_.size(); ++i) {
        sum = parts_[i].duration + (i > 0 && keyOf(parts_[i - 1]) == keyOf(parts_[i]) ? sum : 0);
        if (sum > best.first) best = {sum, parts_[i].descriptor};
      }
      return best;
    };
    std::ranges::sort(parts_, {}, reasonOf);
    const auto [ofCause, cause] = largest([&](const Event& part) { return bare(reasonOf(part)); });
    const IdleGaps::Reason reason = bare(totals_[indexOf(cause)].reason);
    std::erase_if(parts_, [&](const Event& part) { return bare(reasonOf(part)) != reason; });
    const auto [ofRange, range] = largest(reasonOf);
    lane.append({gap.begin, gap.length(),
                 ofRange >= ofCause / 2 ? range : positionOf(reason.cause, reason.thread, NameId::None)});
  }

 private:
  void explainWaitFor(TimeRange gap, const Node& work) {
    const Link* edge = work.binding();
    const bool isQueued = edge != nullptr && edge->kind != EdgeKind::Launch;
    const bool followsHostFunction = isQueued && edge->kind == EdgeKind::HostFunction;
    Time explained = gap.begin;
    const auto upTo = [&](Time time) {
      const TimeRange part{explained, std::clamp(time, explained, gap.end)};
      explained = part.end;
      return part;
    };
    if (work.call != Node::kNoCall) {
      const Time issued = followsHostFunction ? std::min(work.issue.end, work.ready) : work.issue.end;
      explainThread(work.thread, upTo(std::min(work.issue.begin, issued)), 0);
      const Node call{
          .start = work.issue.begin,
          .end = work.issue.end,
          .queuedUntil = isQueued ? std::clamp(work.ready, work.issue.begin, work.issue.end) : work.issue.begin,
          .thread = work.thread,
          .partner = work.descriptor,
          .kind = NodeKind::Call,
          .role = work.role,
          .issues = true};
      cutter_.cutNode(call, upTo(issued),
                      [&](const Piece& piece) { note(piece.span, causeOf(piece, call), call.thread, work.partner); });
    }
    if (isQueued) note(upTo(work.ready), IdleCause::OtherStream, work.thread);
    const bool isLatency =
        (work.call != Node::kNoCall || isQueued) &&
        work.start - std::max(work.ready, work.call != Node::kNoCall ? work.issue.end : kNoTime) <= kLongestLatency;
    note(upTo(gap.end),
         followsHostFunction ? IdleCause::HostFunction
         : isLatency         ? IdleCause::LaunchLatency
                             : IdleCause::Unknown,
         work.thread, isLatency && work.call != Node::kNoCall ? std::optional(work.partner) : std::nullopt);
  }

  void explainThread(ThreadId thread, TimeRange span, int depth) {
    // Before a thread existed, the one that was yet to start it is the cause.
    const ThreadLife& life = lives_[thread];
    if (const TimeRange unborn = span.clippedTo({-kTimeLimit, life.span.begin}); !unborn.empty()) {
      life.startedBy&& depth < kLongestChain ? explainThread(life.startedBy->thread, unborn, depth + 1)
                                             : note(unborn, IdleCause::Unknown, thread);
      span.begin = unborn.end;
    }
    if (span.empty()) return;
    history_.forEach(thread, span, block_, [&](const Node& node) {
      const auto add = [&](const Piece& piece) {
        const bool isInCall = node.hasEvent() && piece.span.begin >= node.start;
        note(piece.span, causeOf(piece, node), thread, isInCall ? node.descriptor : piece.obstacle,
             piece.isOwnTime() ? piece.range : NameId::None);
      };
      cutter_.cutPause(node, span, add);
      const Link* edge = node.binding();
      if (edge != nullptr && isWakeUp(edge->kind) && depth < kLongestChain) {
        explainThread(edge->thread, span.clippedTo({node.start, node.ready}), depth + 1);
        span.begin = std::max(span.begin, node.ready);
      }
      cutter_.cutNode(node, span, add);
      span.begin = std::max(span.begin, node.span().end);
    });
    note(span, IdleCause::Unknown, thread);
  }

  IdleCause causeOf(const Piece& piece, const Node& node) const {
    if (piece.inDriverWork && node.role != Role::StartUp) return IdleCause::ModuleLoading;
    switch (piece.activity) {
      case Activity::OwnWork: return IdleCause::OwnWork;
      case Activity::OutsideCuda: return IdleCause::OutsideCuda;
      case Activity::Blocked: return IdleCause::Blocked;
      case Activity::Launching: return IdleCause::LaunchLatency;
      case Activity::Copying:
        return node.issues && trace_.catalog.descriptors[node.partner].touchesPageableMemory() ? IdleCause::PageableCopy
                                                                                               : IdleCause::Copy;
      case Activity::Allocating: return IdleCause::Allocation;
      case Activity::WaitingForGpu:
        return node.waitsForHostFunction() ? IdleCause::HostFunction : IdleCause::Synchronisation;
      case Activity::WaitingForThread: return IdleCause::WaitingForThread;
      case Activity::Overhead: return IdleCause::Overhead;
      case Activity::OtherCuda: break;
    }
    return node.role == Role::StartUp      ? IdleCause::StartUp
           : node.role == Role::ModuleLoad ? IdleCause::ModuleLoading
                                           : IdleCause::OtherCall;
  }

  DescriptorId positionOf(IdleCause cause, ThreadId thread, NameId range) {
    const auto [entry, added] = positions_.try_emplace(
        {indexOf(range) << 32 | indexOf(thread), indexOf(gpu_) * kIdleCauseCount + indexOf(cause)},
        static_cast<DescriptorId>(totals_.size()));
    if (added) totals_.push_back({{gpu_, cause, thread, range}});
    if (added && isSampled_ && mayBeOwnWork(cause)) totals_.back().functions.emplace(trace_, thread);
    return entry->second;
  }

  void note(TimeRange span, IdleCause cause, ThreadId thread, std::optional<DescriptorId> call = {},
            NameId range = NameId::None) {
    if (span.empty()) return;
    const DescriptorId position = positionOf(cause, thread, range);
    if (!parts_.empty() && parts_.back().descriptor == position) {
      parts_.back().duration += span.length();
    } else {
      parts_.push_back({span.begin, span.length(), position});
    }
    IdleGaps::Total& total = totals_[indexOf(position)];
    total.idle += span.length();
    if (parts_.back().duration > total.longest.length()) total.longest = parts_.back().span();
    if (total.functions) total.functions->add(span);
    if (const StackId stack = call ? trace_.catalog.descriptors[*call].stack : StackId::None; stack != StackId::None)
      total.stacks[wholeStackAt(analysis_, thread, span.begin, stack)] += span.length();
    if (visit_) visit_(span, total.reason);
  }

  const Analysis& analysis_;
  const IdleGaps::PartVisitor& visit_;
  const Trace& trace_;
  const ThreadLives& lives_;
  History& history_;
  PieceCutter cutter_;
  std::vector<IdleGaps::Total>& totals_;
  bool isSampled_;
  GpuId gpu_{};
  std::size_t block_ = 0;
  absl::flat_hash_map<std::pair<std::uint64_t, std::uint64_t>, DescriptorId> positions_;
  std::vector<Event> parts_;
};

}  // namespace

ActivityName nameOf(IdleCause cause) {
  switch (cause) {
    case IdleCause::OwnWork: return {"own_work", "Own CPU work"};
    case IdleCause::OutsideCuda: return {"outside_cuda", "Outside CUDA"};
    case IdleCause::Blocked: return {"blocked", "Blocked"};
    case IdleCause::Synchronisation: return {"synchronisation", "Synchronisation"};
    case IdleCause::PageableCopy: return {"pageable_copy", "Pageable copy"};
    case IdleCause::Copy: return {"copy", "Issuing a copy"};
    case IdleCause::Allocation: return {"allocation", "Allocation"};
    case IdleCause::ModuleLoading: return {"module_loading", "Module loading"};
    case IdleCause::StartUp: return {"start_up", "Starting CUDA"};
    case IdleCause::OtherCall: return {"other_call", "Other CUDA call"};
    case IdleCause::LaunchLatency: return {"launch_latency", "Launch latency"};
    case IdleCause::OtherStream: return {"other_stream", "Another stream's work"};
    case IdleCause::HostFunction: return {"host_function", "Host function"};
    case IdleCause::WaitingForThread: return {"waiting_thread", "Waiting for a thread"};
    case IdleCause::Overhead: return {"overhead", "Profiler overhead"};
    case IdleCause::NoMoreWork: return {"no_more_work", "No more work"};
    case IdleCause::Unknown: return {"unknown", "Unknown"};
  }
  return {};
}

void IdleGaps::Total::addLines(const Trace& trace, std::map<Place, Duration>& lines) const {
  for (const auto& [stack, time] : stacks) lines[stack.place(trace)] += time;
  if (!functions) return;
  for (const auto& [function, time] : functions->byLine()) lines[placeOfSample(trace, function)] += time;
}

IdleGaps::IdleGaps(const Analysis& analysis, IdVector<GpuId, Lane>* lanes, const PartVisitor& visit) {
  const Trace& trace = analysis.trace();
  const Tape& tape = analysis.fact<Graph>().tape;
  const TimeRange window = analysis.window();
  History history(trace, tape);
  GapExplainer explainer(analysis, history, totals, visit);
  IdVector<GpuId, LaneBuilder> drawn(trace.gpus.size());
  IdVector<GpuId, Time> busyUntil(trace.gpus.size(), window.begin);
  const auto explain = [&](GpuId gpu, const Node* next, std::size_t block) {
    const TimeRange gap = window.clippedTo({busyUntil[gpu], next != nullptr ? next->start : window.end});
    if (gap.empty()) return;
    explainer.explain(gpu, gap, next, block);
    if (lanes != nullptr) explainer.draw(gap, drawn[gpu]);
  };
  // A gap that the window's end cuts is explained by the work that comes after.
  IdVector<GpuId, Time> lastNeeded(trace.gpus.size(), kNoTime);
  for (const TrackId track : trace.tracksOf(TrackKind::Stream)) {
    Time& last = lastNeeded[trace.gpuOf(track)];
    last = std::max(last, std::min(trace.tracks[track].span().end, window.end));
  }
  const auto isDone = [&](GpuId gpu) { return busyUntil[gpu] >= lastNeeded[gpu]; };
  for (std::size_t block = 0; block < tape.blocks.size() && !std::ranges::all_of(trace.gpus.ids(), isDone); ++block) {
    analysis.stopIfAsked();
    if (tape.blocks[block].span.end <= window.begin) continue;
    for (const auto decoded = history.read(block); const Node& node : decoded->nodes) {
      if (!node.isWork()) continue;
      const GpuId gpu = tape.gpuOf(node);
      if (node.start > busyUntil[gpu]) explain(gpu, &node, block);
      busyUntil[gpu] = std::max(busyUntil[gpu], node.end);
    }
  }
  for (const GpuId gpu : trace.gpus.ids()) {
    explain(gpu, nullptr, 0);
    if (lanes != nullptr) lanes->push_back(drawn[gpu].snapshot());
  }
}

DrawnGaps::DrawnGaps(const Analysis& analysis) : gaps(analysis, &lanes) {}

}  // namespace kernlane
