#pragma once

#include <functional>
#include <optional>
#include <queue>
#include <vector>

#include "model/trace/lane.h"

namespace kernlane {

/// Lays one track's events into lanes: each takes the first lane that is free, so nested ranges stack by depth.
/// The result does not depend on the order of arrival. Events that come in order are stored at once; the others
/// wait until there are enough of them to pay for laying out again what they precede.
class TrackBuilder {
 public:
  static constexpr std::size_t kMaxLanes = 1'000'000;

  /// `file` takes the chunks for which memory has no room.
  explicit TrackBuilder(std::shared_ptr<paging::PageFile> file) : file_(std::move(file)) {}
  TrackBuilder() : TrackBuilder(std::make_shared<paging::PageFile>()) {}

  void add(const Event& event) {
    if (waiting_.empty() && !startsBefore(event, last_)) {
      place(event);
    } else {
      hold(event);
    }
  }

  /// Lets `change` alter each event, and lays them out again.
  void rewrite(const std::function<void(Event&)>& change);
  std::vector<Lane> snapshot();

  /// Events left out because kMaxLanes others were in progress.
  std::size_t overflow() const { return overflow_; }

 private:
  /// Nearly every event takes one of the first few lanes, where a plain search is quickest.
  static constexpr std::size_t kSearchedLanes = 16;

  template <class Item>
  using MinHeap = std::priority_queue<Item, std::vector<Item>, std::greater<>>;
  /// The lanes past those. Events are placed in order, so one that has been found free stays so until it is taken.
  struct DeepLanes {
    MinHeap<std::pair<Time, std::size_t>> busy;  ///< By when each is free again.
    MinHeap<std::size_t> free;
  };

  void place(const Event& event);
  void placeInDeepLane(const Event& event);
  void hold(const Event& event);
  std::size_t countFrom(Time time) const;
  void takeBackFrom(Time time, std::vector<Event>& out);
  void settle();

  std::shared_ptr<paging::PageFile> file_;
  std::vector<LaneBuilder> lanes_;
  std::optional<DeepLanes> deepLanes_;  ///< Made when it is needed, and again after events have been taken back.
  std::vector<Event> waiting_;
  Time earliestWaiting_ = kTimeLimit;
  Event last_{kNoTime};
  std::size_t overflow_ = 0;
};

}  // namespace kernlane
