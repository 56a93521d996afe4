#pragma once

#include "model/analysis/threads/thread_lives.h"

namespace kernlane {

/// For traces that do not record waits: a thread that again and again falls silent at one place, and goes on just as
/// another ends a call or a range, was waiting for that one. `threads` are those of one process.
void inferThreadsInStep(const Trace& trace, const std::vector<ThreadId>& threads, ThreadLives& lives);

}  // namespace kernlane
