#pragma once

#include "model/analysis/thread_time.h"

namespace kernlane {

/// Why a GPU had nothing to run: what the thread that issued its next work was doing instead.
enum class IdleCause : std::uint8_t {
  OwnWork,
  OutsideCuda,
  Blocked,
  Synchronisation,
  PageableCopy,
  Copy,
  Allocation,
  ModuleLoading,
  StartUp,
  OtherCall,
  LaunchLatency,
  OtherStream,
  WaitingForThread,
  Overhead,
  NoMoreWork,
  Unknown,
};
constexpr std::size_t kIdleCauseCount = indexOf(IdleCause::Unknown) + 1;
ActivityName nameOf(IdleCause cause);

/// A cause for every moment in the window at which a GPU ran nothing. The causes add up to the idle time.
class IdleGaps {
 public:
  explicit IdleGaps(const Analysis& analysis);

  struct Reason {
    GpuId gpu{};
    IdleCause cause{};
    ThreadId thread = ThreadId::None;
    NameId range = kNoName;  ///< The innermost range, for a thread's own time.
    auto operator<=>(const Reason&) const = default;
  };
  struct Total {
    Reason reason;
    Duration idle = 0;
    TimeRange longest;
  };

  std::vector<Total> totals;
  /// For drawing: each GPU's gaps, with `Event::descriptor` holding a position in `totals`.
  /// A gap of under 100 µs is one event, with its largest cause.
  IdVector<GpuId, Lane> lanes;
};

}  // namespace kernlane
