#pragma once

#include <stop_token>
#include <vector>

#include "model/trace/trace.h"

namespace kernlane {

/// The thread behind any event, in constant time and four bytes a GPU operation: enough to colour a hundred million.
class IssuingThreads {
 public:
  explicit IssuingThreads(const Trace& trace, const std::stop_token& stop = {});

  ThreadId of(const TrackKey& key, EventRef event) const {
    return key.kind == TrackKind::Stream ? threads_[event.track][event.lane][event.index] : key.thread;
  }

 private:
  IdVector<TrackId, std::vector<std::vector<ThreadId>>> threads_;
};

}  // namespace kernlane
