#pragma once

#include <span>

#include "model/analysis/answers/path_account.h"
#include "model/analysis/threads/whereabouts.h"

namespace kernlane {

/// One thing that late ranks spend longer on than the others do.
struct Excess {
  Duration time = 0;   ///< On the critical path.
  Duration usual = 0;  ///< In the median of the other ranks.
  /// The difference. The wait for a core that more work brings counts for that work.
  Duration explained = 0;
  ThreadId thread = ThreadId::None;
  std::string subject;
  std::string doing;  ///< "in decode", "blocked in read on data.bin", "on the kernel gemm".
  Place place;
  bool lacksACore = false;
};

/// The greatest among some of the path's entries, which cover `stretches`.
Excess greatestExcess(const Analysis& analysis, std::span<const PathAccount::Entry* const> path,
                      std::span<const ProcessId> others, const Stretches& stretches);

/// What a process is in for most of `stretches`: its innermost range, function or kernel that has half as much as any.
/// Empty if it has none.
std::string occupationOf(const Analysis& analysis, ProcessId process, const Stretches& stretches);

}  // namespace kernlane
