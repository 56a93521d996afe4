#include "model/analysis/threads/function_tally.h"

namespace kernlane {

FunctionTally::FunctionTally(const Trace& trace, ThreadId thread)
    : trace_(&trace), lane_(trace.laneOf(TrackKind::Hotspots, thread)) {}

void FunctionTally::add(TimeRange span) {
  if (lane_ == nullptr) return;
  lane_->forEach(lane_->within(span), [&](std::size_t, const Event& event) {
    times_[event.descriptor] += event.span().clippedTo(span).length();
  });
}

void FunctionTally::add(const FunctionTally& other) {
  for (const auto& [line, time] : other.times_) times_[line] += time;
}

std::optional<DescriptorId> FunctionTally::hottest() const {
  if (times_.empty()) return std::nullopt;
  std::map<NameId, Duration> byFunction;
  for (const auto& [line, time] : times_) byFunction[trace_->nameIds[line]] += time;
  const auto weight = [&](const auto& line) { return std::pair(byFunction[trace_->nameIds[line.first]], line.second); };
  return std::ranges::max_element(times_, {}, weight)->first;
}

NameId hottestFunction(const Trace& trace, ThreadId thread, TimeRange span) {
  FunctionTally tally(trace, thread);
  tally.add(span);
  const std::optional<DescriptorId> line = tally.hottest();
  return line ? trace.nameIds[*line] : NameId::None;
}

}  // namespace kernlane
