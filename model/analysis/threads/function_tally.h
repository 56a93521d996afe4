#pragma once

#include <map>

#include "model/trace/trace.h"

namespace kernlane {

/// Which of the program's functions a thread was in, by time.
class FunctionTally {
 public:
  explicit FunctionTally(const Trace& trace, ThreadId thread);

  void add(TimeRange span);
  void add(const FunctionTally& other);
  /// The function that has most of what was added, if there are samples, at the line that has most of that.
  std::optional<DescriptorId> hottest() const;
  const std::map<DescriptorId, Duration>& byLine() const { return times_; }

 private:
  const Trace* trace_;
  const Lane* lane_;
  std::map<DescriptorId, Duration> times_;
};

/// None if the thread was not sampled there.
NameId hottestFunction(const Trace& trace, ThreadId thread, TimeRange span);

}  // namespace kernlane
