#pragma once

#include <algorithm>
#include <cmath>

#include "model/records/time.h"

namespace kernlane {

/// Between times and pixels. The origin is subtracted in integers first, so epoch times keep their nanoseconds.
struct TimeAxis {
  TimeRange view;
  double left = 0;
  double width = 1;

  double perPixel() const { return static_cast<double>(std::max<Duration>(view.length(), 1)) / width; }
  /// Kept near the screen, since painters overflow on far coordinates.
  double x(Time time) const {
    return left + std::clamp(static_cast<double>(time - view.begin) / perPixel(), -1e5, 1e5);
  }
  Time time(double x) const { return view.begin + static_cast<Duration>(std::floor((x - left) * perPixel())); }
  /// What lies within `pixels` of `x`; never empty.
  TimeRange around(double x, double pixels) const { return {time(x - pixels), time(x + pixels) + 1}; }
};

}  // namespace kernlane
