#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

#include "model/trace/trace.h"

namespace kernlane {

/// The part of a trace that a question is about. Lists and totals take each event that the range shows, whole;
/// accounts of where the time went cut events at the range's edges.
struct Scope {
  TimeRange range = TimeRange::all();
  std::vector<ThreadId> threads;  ///< These threads, and the GPU work that they issued. Empty for all.

  bool includes(ThreadId thread) const {
    return threads.empty() || std::ranges::find(threads, thread) != threads.end();
  }
  bool operator==(const Scope&) const = default;
};

/// The threads with this id or name. Throws an Error that lists the threads if there is none.
std::vector<ThreadId> findThreads(const Trace& trace, std::string_view idOrName);

}  // namespace kernlane
