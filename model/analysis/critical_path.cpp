#include "model/analysis/critical_path.h"

#include <algorithm>

namespace kernlane {
namespace {

using Kind = CriticalPath::Kind;

/// Walks back from the last thing to end, each time along the edge that held the current thing up.
class PathWalker {
 public:
  explicit PathWalker(const Analysis& analysis)
      : graph_(analysis.get<DependencyGraph>()),
        steps_(graph_.steps.all),
        work_(graph_.workload.operations),
        window_(analysis.window()) {}

  std::deque<CriticalPath::Segment> walk() {
    for (Place place = findLast(); place.index != kNone && cursor_ > window_.begin;) {
      place = place.at == At::OperationEnd ? leaveOperation(place.index)
              : place.at == At::StepEnd    ? leaveStepEnd(place.index)
                                           : leaveStepStart(place.index);
    }
    return std::move(segments_);
  }

 private:
  enum class At { OperationEnd, StepEnd, StepStart };
  struct Place {
    At at{};
    std::uint32_t index = kNone;
  };

  Place findLast() {
    Place last;
    const auto consider = [&](At at, std::uint32_t index, Time end) {
      if (end < cursor_) return;
      last = {at, index};
      cursor_ = end;
    };
    for (std::uint32_t i = 0; i < work_.size(); ++i) consider(At::OperationEnd, i, work_[i].end);
    for (std::uint32_t i = 0; i < steps_.size(); ++i) {
      const Step& step = steps_[i];
      if (step.call != kNone || (step.role == Role::End && graph_.steps.lives.at(step.thread).endsTheRun)) {
        consider(At::StepEnd, i, step.end);
      }
    }
    return last;
  }

  /// The cursor never moves forward, so that a small skew between the clocks cannot count any time twice.
  void goBackTo(Time time, Kind kind, std::uint32_t index) {
    const TimeRange span = TimeRange{time, cursor_}.clippedTo(window_);
    if (!span.empty()) segments_.push_front({span, index, kind});
    cursor_ = std::min(cursor_, time);
  }

  Place leaveOperation(std::uint32_t position) {
    const DependencyGraph::OperationNode& node = graph_.operations[position];
    goBackTo(work_[position].start, Kind::Operation, position);
    if (const std::uint32_t ahead = node.queuedBehind.operation; ahead != kNone) {
      goBackTo(work_[ahead].end, Kind::Latency, position);
      return {At::OperationEnd, ahead};
    }
    if (node.step == kNone) return {};
    goBackTo(steps_[node.step].end, Kind::Latency, position);
    goBackTo(steps_[node.step].start, Kind::Step, node.step);
    return {At::StepStart, node.step};
  }

  Place leaveStepEnd(std::uint32_t position) {
    const Time ready = graph_.readyAt(position);
    goBackTo(std::max(ready, steps_[position].start), Kind::Step, position);
    if (ready > steps_[position].start) {
      for (const std::uint32_t operation : graph_.awaitedBy(position)) {
        if (work_[operation].end == ready) return {At::OperationEnd, operation};
      }
      for (const std::uint32_t signal : graph_.cuesOf(position)) {
        if (steps_[signal].start == ready) return {At::StepStart, signal};
      }
    }
    return {At::StepStart, position};
  }

  Place leaveStepStart(std::uint32_t position) {
    if (const std::uint32_t previous = steps_[position].previous; previous != kNone) {
      goBackTo(steps_[previous].end, Kind::OwnTime, position);
      return {At::StepEnd, previous};
    }
    const std::span<const std::uint32_t> starter = graph_.cuesOf(position);
    if (starter.empty()) return {};
    goBackTo(steps_[starter[0]].start, Kind::Step, position);
    return {At::StepStart, starter[0]};
  }

  const DependencyGraph& graph_;
  const std::vector<Step>& steps_;
  const std::vector<Operation>& work_;
  TimeRange window_;
  Time cursor_ = kNoTime;
  std::deque<CriticalPath::Segment> segments_;
};

}  // namespace

CriticalPath::CriticalPath(const Analysis& analysis) : segments(PathWalker(analysis).walk()) {}

}  // namespace kernlane
