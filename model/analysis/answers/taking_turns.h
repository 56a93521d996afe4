#pragma once

#include "model/analysis/analysis.h"

namespace kernlane {

/// How the members of a pool wait for one another within the window.
struct Turns {
  Duration waiting = 0;
  /// The critical path's time at a member, since its own last wait, while another waited for it. Idle workers that
  /// queue for the next task have none.
  Duration inTheWay = 0;
  DescriptorId usualWait{};
};

/// `pool` is sorted.
Turns turnsOf(const Analysis& analysis, const std::vector<ThreadId>& pool);

}  // namespace kernlane
