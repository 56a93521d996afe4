#pragma once

#include "model/analysis/analysis.h"

namespace kernlane {

/// Threads that share one job: one thread started them all, and they run one function or have one name but for its
/// numbers. They may be the main threads of worker processes.
class Pools {
 public:
  explicit Pools(const Analysis& analysis);

  /// Its pool, in order of id. A thread that is in none is a pool by itself.
  const std::vector<ThreadId>& of(ThreadId thread) const { return pools_[firsts_[thread]]; }

 private:
  IdVector<ThreadId, ThreadId> firsts_;
  IdVector<ThreadId, std::vector<ThreadId>> pools_;
};

}  // namespace kernlane
