#pragma once

#include <map>

#include "model/analysis/threads/tasks.h"
#include "model/trace/stretches.h"

namespace kernlane {

/// When a thread's samples are in a task's functions.
Stretches timeAt(const Trace& trace, ThreadId thread, const Task& task, const Stretches& during);

/// When each thread outside a pool is at the pool's task too, so that a fix to the task is a fix to that thread.
using SharedWork = std::map<ThreadId, Stretches>;

/// An OpenMP team works together with the thread that leads it, whatever their functions are called. Any other thread
/// shares a task with its parent or its children if it runs the same functions about as much. `busiest` stands for its
/// pool.
SharedWork sharedWorkOf(const Analysis& analysis, ThreadId busiest, const Task& task, const Stretches& during);

/// The same, with the rest of the thread's own pool.
SharedWork colleaguesAt(const Analysis& analysis, ThreadId thread, const Task& task, const Stretches& during);

}  // namespace kernlane
