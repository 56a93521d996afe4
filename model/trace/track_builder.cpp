#include "model/trace/track_builder.h"

#include <algorithm>
#include <ranges>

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
  for (LaneBuilder& lane : lanes_ | std::views::take(kSearchedLanes)) {
    if (lane.freeFrom() <= event.start) return lane.append(event);
  }
  if (lanes_.size() < kSearchedLanes) return lanes_.emplace_back(file_).append(event);
  placeInDeepLane(event);
}

void TrackBuilder::placeInDeepLane(const Event& event) {
  if (!deepLanes_) {
    deepLanes_ = DeepLanes();
    for (std::size_t i = kSearchedLanes; i < lanes_.size(); ++i) deepLanes_->busy.emplace(lanes_[i].freeFrom(), i);
  }
  auto& [busy, free] = *deepLanes_;
  for (; !busy.empty() && busy.top().first <= event.start; busy.pop()) free.push(busy.top().second);
  if (free.empty() && lanes_.size() == kMaxLanes) {
    ++overflow_;
    return;
  }
  if (free.empty()) {
    free.push(lanes_.size());
    lanes_.emplace_back(file_);
  }
  lanes_[free.top()].append(event);
  busy.emplace(event.end(), free.top());
  free.pop();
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
  deepLanes_.reset();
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
  deepLanes_.reset();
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
