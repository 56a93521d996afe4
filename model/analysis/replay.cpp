#include "model/analysis/replay.h"

namespace kernlane {
namespace {

// The recording shows the delay along the edge that held something up. The other edges get these, at most.
constexpr Duration kLaunchLatency = 6 * kMicrosecond;
constexpr Duration kQueueLatency = 1500;
constexpr Duration kWakeLatency = 2 * kMicrosecond;

class Replay {
 public:
  Replay(const Analysis& analysis, const Change& change)
      : graph_(analysis.get<DependencyGraph>()),
        steps_(graph_.steps.all),
        work_(graph_.workload.operations),
        change_(change),
        window_(analysis.window()),
        stepStarts_(steps_.size()),
        operationEnds_(work_.size()) {}

  Duration saving() {
    auto orphan = graph_.orphans.begin();
    for (std::uint32_t i = 0; i < steps_.size(); ++i) {
      for (; orphan != graph_.orphans.end() && work_[*orphan].start <= steps_[i].start; ++orphan) runOperation(*orphan);
      const Step& step = steps_[i];
      stepStarts_[i] = startOf(i);
      if (step.role == Role::End && graph_.steps.lives.at(step.thread).endsTheRun) noteEnd(step.end, stepStarts_[i]);
      if (step.call == kNone) continue;
      for (const std::uint32_t operation : graph_.workload.issuedBy(step.call)) runOperation(operation);
    }
    for (; orphan != graph_.orphans.end(); ++orphan) runOperation(*orphan);
    return recordedEnd_ == kNoTime ? 0 : std::min(recordedEnd_ - predictedEnd_, window_.length());
  }

 private:
  void noteEnd(Time recorded, Time predicted) {
    recordedEnd_ = std::max(recordedEnd_, recorded);
    predictedEnd_ = std::max(predictedEnd_, predicted);
  }

  Duration costOf(const Step& step, Duration part) const {
    const bool applies = change_.cost && step.call != kNone && part > 0 && step.end >= window_.begin;
    return applies ? change_.cost(step, part) : part;
  }

  Time startOf(std::uint32_t position) {
    const Step& step = steps_[position];
    if (step.previous == kNone) {
      const std::span<const std::uint32_t> starter = graph_.cuesOf(position);
      return starter.empty() ? step.start : stepStarts_[starter[0]] + (step.start - steps_[starter[0]].start);
    }
    const TimeRange gap = graph_.steps.gapBefore(step);
    const TimeRange changeable = gap.clippedTo(window_);
    const Duration saved = change_.ownTimeSaved && !changeable.empty() ? change_.ownTimeSaved(step, changeable) : 0;
    return endOf(step.previous) + (gap.end - gap.begin) - saved;
  }

  /// Worked out when the thread's next step comes up, by which time all that it waits for has been.
  Time endOf(std::uint32_t position) {
    const Step& step = steps_[position];
    const Time ready = graph_.readyAt(position);
    Time end = stepStarts_[position];
    if (ready == kNoTime) {
      end += costOf(step, step.duration());
    } else {
      const bool waited = ready > step.start;
      const Duration afterWait = waited ? step.end - ready : std::min(step.duration(), kWakeLatency);
      end += costOf(step, waited ? std::min(step.duration(), std::max(afterWait, kWakeLatency)) : step.duration());
      if (!change_.dropsWait || step.call == kNone || step.end < window_.begin || !change_.dropsWait(step)) {
        const Duration delay = costOf(step, afterWait);
        for (const std::uint32_t operation : graph_.awaitedBy(position))
          end = std::max(end, operationEnds_[operation] + delay);
        for (const std::uint32_t signal : graph_.cuesOf(position)) end = std::max(end, stepStarts_[signal] + delay);
      }
    }
    if (step.call != kNone) noteEnd(step.end, end);
    return end;
  }

  void runOperation(std::uint32_t position) {
    const Operation& operation = work_[position];
    const DependencyGraph::OperationNode& node = graph_.operations[position];
    const bool wasQueued = node.queuedBehind.operation != kNone;
    Time start = kNoTime;
    if (node.step != kNone) {
      const Step& launch = steps_[node.step];
      const Duration latency = operation.start - launch.start;
      start = stepStarts_[node.step] + costOf(launch, wasQueued ? std::min(latency, kLaunchLatency) : latency);
    }
    for (const Edge edge : graph_.edgesOf(position)) {
      if (change_.dropsEdge && change_.dropsEdge(operation, edge)) continue;
      Duration latency = operation.start - work_[edge.operation].end;
      if (edge.operation != node.queuedBehind.operation) latency = std::min(latency, kQueueLatency);
      start = std::max(start, operationEnds_[edge.operation] + latency);
    }
    if (start == kNoTime) start = operation.start;
    operationEnds_[position] = start + (change_.operation ? change_.operation(operation) : operation.duration());
    noteEnd(operation.end, operationEnds_[position]);
  }

  const DependencyGraph& graph_;
  const std::vector<Step>& steps_;
  const std::vector<Operation>& work_;
  const Change& change_;
  TimeRange window_;
  std::vector<Time> stepStarts_;
  std::vector<Time> operationEnds_;
  Time recordedEnd_ = kNoTime;
  Time predictedEnd_ = kNoTime;
};

}  // namespace

Duration timeSavedBy(const Analysis& analysis, const Change& change) {
  analysis.stopIfAsked();
  return Replay(analysis, change).saving();
}

}  // namespace kernlane
