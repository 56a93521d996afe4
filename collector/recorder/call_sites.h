#pragma once

#include <map>
#include <optional>

#include "model/format/trace_writer.h"

namespace kernlane::recorder {

/// A place in a program: the pid, and a number that is the same whenever a thread's stack is.
using Site = std::pair<int, std::uint64_t>;

/// Writes calls with their stacks. A call waits here until its site's addresses have been given names.
class CallSites {
 public:
  CallSites(CatalogBuilder& catalog, TraceWriter& writer) : catalog_(catalog), writer_(writer) {}

  /// Returns whether it is new, in which case `settle` must follow.
  bool announce(Site site) { return sites_.try_emplace(site).second; }
  bool isAnnounced(Site site) const { return sites_.contains(site); }
  void settle(Site site, StackId stack);
  void write(Site site, TrackId track, Event call);

 private:
  struct Known {
    std::optional<StackId> stack;
    std::vector<std::pair<TrackId, Event>> waiting;
  };

  CatalogBuilder& catalog_;
  TraceWriter& writer_;
  std::map<Site, Known> sites_;
};

}  // namespace kernlane::recorder
