#pragma once

#include <functional>
#include <span>
#include <vector>

#include "model/trace/trace.h"

namespace kernlane {

constexpr std::uint32_t kNone = UINT32_MAX;

/// A CUDA call that is not inside another one.
struct Call {
  Time start = 0;
  Time end = 0;
  DescriptorId descriptor{};
  std::uint32_t correlation = 0;
  ThreadId thread{};
  EventRef ref;

  Duration duration() const { return end - start; }
};

/// A kernel, copy or memset.
struct Operation {
  Time start = 0;
  Time end = 0;
  DescriptorId descriptor{};
  std::uint32_t correlation = 0;
  std::uint32_t call = kNone;  ///< The position of the call that issued it.
  EventRef ref;

  Duration duration() const { return end - start; }
};

/// The calls and the GPU work of a time range as flat lists, with each operation tied to its call.
/// Linear in time; 44 bytes an event.
class Workload {
 public:
  Workload(const Trace& trace, TimeRange range);

  /// Thread by thread, each in order. Includes earlier calls back to those whose work runs within the range.
  std::vector<Call> calls;
  /// Stream by stream.
  std::vector<Operation> operations;

  IndexRange callsOf(ThreadId thread) const { return callsByThread_[thread]; }
  /// The calls of a thread that start within `range`.
  IndexRange callsOf(ThreadId thread, TimeRange range) const;
  /// The positions of the operations that a call issued, in order of time.
  std::span<const std::uint32_t> issuedBy(std::size_t call) const {
    return std::span(issued_).subspan(firstIssued_[call], firstIssued_[call + 1] - firstIssued_[call]);
  }
  ThreadId threadOf(const Operation& operation) const {
    return operation.call == kNone ? ThreadId::None : calls[operation.call].thread;
  }
  /// Calls `visit(position)` for the operations of some streams, in the order in which they started.
  void forEachInOrder(const std::vector<TrackId>& streams, const std::function<void(std::uint32_t)>& visit) const;
  /// The call with this id that is nearest to `time`, or the one that it lies within; kNone without one.
  std::uint32_t findCall(ProcessId process, std::uint32_t correlation, Time time) const;

 private:
  struct Link {
    ProcessId process;
    std::uint32_t correlation;
    std::uint32_t call;
    std::uint32_t next;
  };

  void addCalls(const Trace& trace, TimeRange range);
  std::size_t bucketOf(ProcessId process, std::uint32_t correlation) const;
  void listIssuedWork();

  IdVector<ThreadId, IndexRange> callsByThread_;
  std::vector<std::uint32_t> buckets_;
  std::vector<Link> links_;
  std::vector<std::uint32_t> issued_;
  std::vector<std::uint32_t> firstIssued_;
};

}  // namespace kernlane
