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
  bool announce(Site site);
  bool isAnnounced(Site site) const { return sites_.contains(site); }
  void settle(Site site, StackId stack);
  /// Unless it `mayWait`, a call whose site has no names yet goes without its stack.
  void write(Site site, TrackId track, Event call, bool mayWait);

  /// Writes the calls that are waiting, and goes on holding them.
  void addWaiting();

  std::size_t size() const { return sites_.size(); }
  /// Has a site outlive the next release.
  void keep(Site site);
  /// Forgets the sites that have not been used since the last release. After each, the program announces again those
  /// that it goes on to use.
  void keepEntries(CatalogUse& use);

 private:
  struct Known {
    std::optional<StackId> stack;
    std::vector<std::pair<TrackId, Event>> waiting;
    bool isUsed = true;
  };

  CatalogBuilder& catalog_;
  TraceWriter& writer_;
  std::map<Site, Known> sites_;
};

}  // namespace kernlane::recorder
