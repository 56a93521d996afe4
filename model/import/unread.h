#pragma once

#include <map>
#include <string>

#include "model/records/catalog.h"
#include "model/records/units.h"

namespace kernlane {

/// Counts, by kind, what a file holds and an importer does not read.
class Unread {
 public:
  void add(const std::string& kind, std::int64_t count = 1) { counts_[kind] += count; }

  void writeTo(RunInfo& run) const {
    for (const auto& [kind, count] : counts_) {
      if (count > 0) run.properties["Not read: " + kind] = formatCount(count);
    }
  }

 private:
  std::map<std::string, std::int64_t> counts_;
};

}  // namespace kernlane
