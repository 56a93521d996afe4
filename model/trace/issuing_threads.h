#pragma once

#include <vector>

#include "model/trace/trace.h"

namespace kernlane {

/// The thread behind any event, in constant time and a few bytes a call: enough to colour a hundred million.
class IssuingThreads {
 public:
  explicit IssuingThreads(const Trace& trace);

  ThreadId of(const TrackKey& key, const Event& event) const {
    if (key.kind != TrackKind::Stream) return key.thread;
    const std::vector<ThreadId>& threads = byCorrelation_[key.process];
    return event.correlation == 0 ? ThreadId::None : threads[event.correlation & (threads.size() - 1)];
  }

 private:
  IdVector<ProcessId, std::vector<ThreadId>> byCorrelation_;
};

}  // namespace kernlane
