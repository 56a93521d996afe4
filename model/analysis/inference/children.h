#pragma once

#include "model/analysis/threads/thread_lives.h"

namespace kernlane {

/// Where a trace shows waits for children but not for which, they are for the processes that end meanwhile.
void inferWaitsForChildren(const Trace& trace, ThreadLives& lives);

}  // namespace kernlane
