#pragma once

#include <vector>

#include "model/records/time.h"

namespace kernlane {

/// For formats in which a row is a stack: deals spans, which come in order of start, to the first row where they nest.
class NestingRows {
 public:
  std::size_t place(TimeRange span) {
    for (std::size_t row = 0;; ++row) {
      if (row == open_.size()) open_.emplace_back();
      std::vector<TimeRange>& open = open_[row];
      while (!open.empty() && open.back().end <= span.begin) open.pop_back();
      auto parent = open.end();  // those that begin with it and end sooner lie within it
      while (parent != open.begin() && parent[-1].begin == span.begin && parent[-1].end < span.end) --parent;
      if (parent != open.begin() && parent[-1].end < span.end) continue;
      open.insert(parent, span);
      return row;
    }
  }

 private:
  std::vector<std::vector<TimeRange>> open_;
};

}  // namespace kernlane
