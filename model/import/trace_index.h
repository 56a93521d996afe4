#pragma once

#include <filesystem>
#include <vector>

#include "model/trace/trace.h"

namespace kernlane {

/// What is kept in the cache of files that were too large for memory, so that they open at once the next time.
class TraceIndex {
 public:
  /// Notes the files as they are now, which must be before they are read.
  explicit TraceIndex(const std::vector<std::filesystem::path>& files);

  /// Null if there is none for those files as they are.
  std::shared_ptr<Trace> load();
  /// A sentence on why `load` could not use the one that it found. Empty if it found none.
  const std::string& fault() const { return fault_; }
  /// `pages` holds the trace's events that are on disk, and becomes the index. False if it could not be kept.
  bool save(const Trace& trace, paging::PageFile& pages) const;

 private:
  std::filesystem::path path_;
  std::string stamp_;
  std::string fault_;
};

}  // namespace kernlane
