#pragma once

#include <optional>
#include <string>

#include "model/analysis/answers/estimate.h"
#include "model/analysis/answers/instances.h"

namespace kernlane {

/// Something worth changing in the program.
struct Finding {
  std::string rule;
  ThreadId thread = ThreadId::None;
  std::string subject;  ///< The kernel, call or range that it is about.
  std::string title;
  std::string detail;  ///< What happens, and what it costs.
  std::string advice;
  std::string move;   ///< The advice in a few words, to end the verdict's sentence.
  Duration cost = 0;  ///< The time that it takes, whether or not anything waits for that.
  TimeRange evidence;
  std::optional<EventRef> example;

  /// Where in the program, as far as the trace shows.
  std::string function;
  std::string file;
  std::uint32_t line = 0;

  std::optional<ProcessId> process;  ///< The thread's, or the rank's where no thread is known.
  bool isOneOff = false;             ///< A longer run would not pay for it again.
  /// What the fix would take off the run. Nothing if that cannot be estimated.
  std::optional<Estimate> saving;
  double share = 0;   ///< That the saving is of a steady step, of the loop or, for a one-off, of the run.
  std::string worth;  ///< The same in words: "Saves 510 ms (42 % of the run)."
  bool isWorthFixing = false;
  /// Another finding says the same and more, so this one is kept only for programs that look for its rule.
  bool isCovered = false;
  Instances others;  ///< Besides `evidence`, which tells most.
};

/// What every rule finds in the scope: a hang, then what the steady state would gain most from, then one-off costs.
struct Findings {
  explicit Findings(const Analysis& analysis);

  std::vector<Finding> ranked;

  /// Those that people are shown.
  std::vector<Finding> shown() const;
};

}  // namespace kernlane
