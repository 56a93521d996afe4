#pragma once

#include "model/analysis/threads/thread_lives.h"
#include "model/trace/wakers.h"

namespace kernlane {

/// Where a trace shows waits for children but not for which, they are for the processes that end meanwhile.
void inferWaitsForChildren(const Trace& trace, ThreadLives& lives);

/// The main threads of a process's children, in order of when they were seen to have ended.
std::vector<Cue> endsOfChildren(const Trace& trace, const Wakers& wakers, ProcessId parent);

/// A fork server, a shell or an event loop learns of a child's end through a signal or a descriptor of its own.
/// These are the thread's waits for several things that nobody is known to have ended, and that end as a child does.
std::vector<ThreadWait> waitsEndedByExits(const Trace& trace, const Wakers& wakers, ThreadId waiter,
                                          const ThreadLife& life);

}  // namespace kernlane
