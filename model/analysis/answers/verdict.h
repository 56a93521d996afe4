#pragma once

#include "model/analysis/answers/bound.h"

namespace kernlane {

/// What bounds the run, judged on its loop without warm-up, or on the window if that shows little of the loop.
struct Verdict {
  explicit Verdict(const Analysis& analysis);

  Bound bound = Bound::Unknown;
  double gpuBusy = 0;
  TimeRange span;
  std::string text;  ///< The same in two sentences, with the best next move.
};

}  // namespace kernlane
