#pragma once

#include <optional>
#include <string>

#include "model/analysis/analysis.h"

namespace kernlane {

/// Something worth changing in the program.
struct Finding {
  std::string rule;
  ThreadId thread = ThreadId::None;
  std::string subject;  ///< The kernel, call or range that it is about.
  std::string title;
  std::string detail;  ///< What happens, and what it costs.
  std::string advice;
  Duration cost = 0;  ///< The time that it takes, whether or not anything waits for that.
  /// The most that the fix would take off the run. Nothing if that cannot be estimated.
  std::optional<Duration> saving;
  TimeRange evidence;
  std::optional<EventRef> example;
};

/// What every rule finds in the scope, with the greatest saving first.
struct Findings {
  explicit Findings(const Analysis& analysis);

  std::vector<Finding> ranked;
};

/// "Saves up to 510 ms (42 % of the run).", or that it would save nothing.
std::string describeSaving(const Finding& finding, Duration runLength);

}  // namespace kernlane
