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

  struct Moment {
    ThreadId thread{};
    DescriptorId line{};
    Time time = 0;
    Duration weight = 0;
  };
  /// A fair sample of what was added, at which whole stacks can be looked up.
  const std::vector<Moment>& moments() const { return moments_; }

 private:
  void addMoments(DescriptorId line, TimeRange span);

  const Trace* trace_;
  ThreadId thread_;
  const Lane* lane_;
  std::map<DescriptorId, Duration> times_;
  std::vector<Moment> moments_;
  Duration stride_ = 250 * kMicrosecond;
  Duration untilNext_ = 0;
};

/// None if the thread was not sampled there.
NameId hottestFunction(const Trace& trace, ThreadId thread, TimeRange span);

}  // namespace kernlane
