#pragma once

#include <vector>

#include "model/analysis/analysis.h"

namespace kernlane {

enum class Judgement { Same, TooFew, Slower, Faster, MoreOften, LessOften, Added, Removed };

const char* verdictName(Judgement verdict);

/// One kernel, copy, call or range in two runs.
struct Difference {
  struct Side {
    std::int64_t calls = 0;
    Duration total = 0;
    Duration median = 0;
  };

  EventKind kind{};
  Name name;
  Side before;
  Side after;
  Judgement verdict = Judgement::Same;
  /// The growth of its total as a share of what it was; for something new, of the whole earlier run.
  double change = 0;

  /// Whether it stands out from the noise between runs.
  bool isReal() const { return verdict > Judgement::TooFew; }
};

/// Real changes first, then by the size of the change. docs/analyses.md gives the test.
std::vector<Difference> compareRuns(const Analysis& before, const Analysis& after);

}  // namespace kernlane
