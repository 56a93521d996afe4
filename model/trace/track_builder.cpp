#include "model/trace/track_builder.h"

#include <algorithm>

#include "model/trace/lane_merge.h"

namespace kernlane {
namespace {

void sortByStart(std::vector<Event>& events) {
  const auto inOrder = [](const Event& a, const Event& b) { return startsBefore(a, b); };
  if (!std::ranges::is_sorted(events, inOrder)) std::ranges::stable_sort(events, inOrder);
}

}  // namespace

void TrackBuilder::place(const Event& event) {
  last_ = event;
  for (LaneBuilder& lane : lanes_) {
    if (lane.freeFrom() <= event.start) return lane.append(event);
  }
  if (lanes_.size() == kMaxLanes) {
    ++overflow_;
  } else {
    lanes_.emplace_back(file_).append(event);
  }
}

void TrackBuilder::hold(const Event& event) {
  constexpr std::size_t kBatch = 16 << 10;
  // Settling then lays out only so many events again for each new one, which keeps it linear.
  constexpr std::size_t kMostDisplacedByEach = 4;
  waiting_.push_back(event);
  earliestWaiting_ = std::min(earliestWaiting_, event.start);
  if (waiting_.size() % kBatch != 0) return;
  if (countFrom(earliestWaiting_) <= kMostDisplacedByEach * waiting_.size()) settle();
}

std::size_t TrackBuilder::countFrom(Time time) const {
  std::size_t count = 0;
  for (const LaneBuilder& lane : lanes_) count += lane.countFrom(time);
  return count;
}

void TrackBuilder::takeBackFrom(Time time, std::vector<Event>& out) {
  out.reserve(out.size() + countFrom(time));
  for (LaneBuilder& lane : lanes_) lane.takeFrom(time, out);
  while (!lanes_.empty() && lanes_.back().empty()) lanes_.pop_back();
}

void TrackBuilder::settle() {
  if (waiting_.empty()) return;
  std::vector<Event> displaced;
  takeBackFrom(earliestWaiting_, displaced);
  sortByStart(displaced);
  sortByStart(waiting_);
  // Of two events with the same times, the one that arrived first stays first.
  auto earlier = displaced.begin();
  for (const Event& event : waiting_) {
    while (earlier != displaced.end() && !startsBefore(event, *earlier)) place(*earlier++);
    place(event);
  }
  while (earlier != displaced.end()) place(*earlier++);
  waiting_ = std::vector<Event>();
  earliestWaiting_ = kTimeLimit;
}

void TrackBuilder::rewrite(const std::function<void(Event&)>& change) {
  const std::vector<Lane> lanes = snapshot();
  lanes_.clear();
  last_ = {kNoTime};
  for (LaneMerge all(lanes); !all.done(); all.advance()) {
    Event event = all.event();
    change(event);
    add(event);
  }
}

std::vector<Lane> TrackBuilder::snapshot() {
  settle();
  std::vector<Lane> lanes;
  lanes.reserve(lanes_.size());
  for (const LaneBuilder& lane : lanes_) lanes.push_back(lane.snapshot());
  return lanes;
}

}  // namespace kernlane
