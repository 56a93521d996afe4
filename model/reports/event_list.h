#pragma once

#include "model/analysis/analysis.h"
#include "model/reports/table.h"
#include "model/trace/event_search.h"
#include "model/trace/issuing_threads.h"
#include "model/trace/merged_lanes.h"

namespace kernlane {

/// Every call, GPU operation, range, operator and wait in scope, a page at a time, in any order and at any size.
class EventList {
 public:
  static constexpr std::size_t kPageSize = 1'000'000;

  enum class Order { Start, Duration, Kind, Place, Name };

  struct Query {
    Order order = Order::Start;
    bool descending = false;
    std::shared_ptr<const EventSet> only;           ///< Null for all.
    std::shared_ptr<const IssuingThreads> issuers;  ///< Needed if the scope names threads.
  };

  /// In plain order of time this is immediate. Any other order or filter takes a pass over the events, and keeps
  /// only the first page.
  EventList(const Analysis& analysis, const Query& query);

  /// The number of events that the query matches, and of those that can be paged to.
  std::size_t matching() const { return matching_; }
  std::size_t size() const { return sorted_ ? sorted_->size() : lanes_.size(); }

  std::optional<std::size_t> positionOf(EventRef event) const;
  Table page(std::size_t number) const;

 private:
  TracePtr trace_;
  MergedLanes lanes_;
  std::shared_ptr<std::vector<EventRef>> sorted_;
  std::size_t matching_;
};

}  // namespace kernlane
