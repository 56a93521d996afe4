#include "model/analysis/threads/function_tally.h"

#include "model/analysis/scatter.h"

namespace kernlane {

FunctionTally::FunctionTally(const Trace& trace, ThreadId thread)
    : trace_(&trace), thread_(thread), lane_(trace.laneOf(TrackKind::Hotspots, thread)) {}

void FunctionTally::add(TimeRange span) {
  if (lane_ == nullptr) return;
  lane_->forEach(lane_->within(span), [&](std::size_t, const Event& event) {
    times_[event.descriptor] += event.span().clippedTo(span).length();
    addMoments(event.descriptor, event.span().clippedTo(span));
  });
}

void FunctionTally::addMoments(DescriptorId line, TimeRange span) {
  // Half as many still give each share to within two points.
  constexpr std::size_t kMostMoments = 2048;
  for (; untilNext_ < span.length(); untilNext_ += stride_) {
    moments_.push_back({thread_, line, span.begin + untilNext_, stride_});
    if (moments_.size() < kMostMoments) continue;
    stride_ *= 2;
    for (std::size_t i = 0; i < kMostMoments / 2; ++i) {
      moments_[i] = moments_[2 * i + scattered(i, 2)];
      moments_[i].weight = stride_;
    }
    moments_.resize(kMostMoments / 2);
  }
  untilNext_ -= span.length();
}

void FunctionTally::add(const FunctionTally& other) {
  for (const auto& [line, time] : other.times_) times_[line] += time;
  moments_.insert(moments_.end(), other.moments_.begin(), other.moments_.end());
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
