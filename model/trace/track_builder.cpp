#include "model/trace/track_builder.h"

#include <algorithm>

namespace kernlane {

void TrackBuilder::place(const Event& event) {
  last_ = event;
  for (LaneBuilder& lane : lanes_) {
    if (lane.freeFrom() <= event.start) return lane.append(event);
  }
  if (lanes_.size() == kMaxLanes) {
    ++overflow_;
  } else {
    lanes_.emplace_back().append(event);
  }
}

void TrackBuilder::hold(const Event& event) {
  constexpr std::size_t kBatch = 16 << 10;
  waiting_.push_back(event);
  earliestWaiting_ = std::min(earliestWaiting_, event.start);
  if (waiting_.size() % kBatch != 0) return;
  std::size_t displaced = 0;
  for (const LaneBuilder& lane : lanes_) displaced += lane.countFrom(earliestWaiting_);
  if (displaced <= 4 * waiting_.size()) settle();
}

void TrackBuilder::takeBackFrom(Time time) {
  for (LaneBuilder& lane : lanes_) lane.takeFrom(time, waiting_);
  while (!lanes_.empty() && lanes_.back().empty()) lanes_.pop_back();
}

void TrackBuilder::settle() {
  if (waiting_.empty()) return;
  const auto held = static_cast<std::ptrdiff_t>(waiting_.size());
  takeBackFrom(earliestWaiting_);
  // Of two events with the same times, the one that arrived first stays first.
  std::ranges::rotate(waiting_, waiting_.begin() + held);
  std::ranges::stable_sort(waiting_, [](const Event& a, const Event& b) { return startsBefore(a, b); });
  for (const Event& event : waiting_) place(event);
  waiting_ = std::vector<Event>();
  earliestWaiting_ = kTimeLimit;
}

void TrackBuilder::shift(const std::function<Duration(Time)>& offset) {
  takeBackFrom(kNoTime);
  const auto moved = [&](Time time) { return std::clamp(time + offset(time), 1 - kTimeLimit, kTimeLimit - 1); };
  for (Event& event : waiting_)
    event = {moved(event.start), TimeRange{moved(event.start), moved(event.end())}.length(), event.descriptor,
             event.correlation};
  settle();
}

std::vector<Lane> TrackBuilder::snapshot() {
  settle();
  std::vector<Lane> lanes;
  lanes.reserve(lanes_.size());
  for (const LaneBuilder& lane : lanes_) lanes.push_back(lane.snapshot());
  return lanes;
}

}  // namespace kernlane
