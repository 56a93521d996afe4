#pragma once

#include "model/analysis/analysis.h"

namespace kernlane {

/// The GPU work that was launched within an NVTX range.
struct RangeWork {
  std::int64_t operations = 0;
  Duration busy = 0;
  std::map<GpuId, TimeRange> spans;
};

/// The threads whose calls count towards the ranges of `owner`: itself and, for a process's main thread, the helpers
/// that mark no ranges of their own, such as PyTorch's autograd thread.
std::vector<ThreadId> threadsWorkingFor(const Trace& trace, ThreadId owner);

/// Calls `visit(position of an operation)` for the work that `threads` issued within `span`.
template <class Visit>
void forEachIssuedWithin(const Workload& workload, const std::vector<ThreadId>& threads, TimeRange span, Visit visit) {
  for (const ThreadId thread : threads) {
    const IndexRange calls = workload.callsOf(thread, span);
    for (std::size_t call = calls.first; call < calls.last; ++call) {
      for (const std::uint32_t operation : workload.issuedBy(call)) visit(operation);
    }
  }
}

/// For drawing: each GPU's view of the NVTX ranges, from the first work that a range launched there to the last.
struct ProjectedRanges {
  explicit ProjectedRanges(const Analysis& analysis);

  IdVector<GpuId, std::vector<Lane>> lanes;
};

/// Calls `visit(ref, range, work)` for each NVTX range in scope.
void forEachRange(const Analysis& analysis, const std::function<void(EventRef, const Event&, const RangeWork&)>& visit);

}  // namespace kernlane
