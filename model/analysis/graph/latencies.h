#pragma once

#include "model/records/time.h"

namespace kernlane {

// A trace shows the delay along the edge that held something up. The other edges are given these, as seen on
// GPUs from Volta to Hopper.

/// From the end of a launch call to its kernel's start, on an idle GPU.
constexpr Duration kLaunchLatency = 2 * kMicrosecond;
/// What a call that goes on to wait takes to hand its own work over.
constexpr Duration kHandOffTime = 5 * kMicrosecond;
/// From one queued operation's end to the next one's start.
constexpr Duration kQueueLatency = 1500;

/// Work that starts later than this, with nothing known in its way, is not put down to latency. A GPU that wakes from
/// idling, or switches between processes, can take nearly as long.
constexpr Duration kLongestLatency = 200 * kMicrosecond;

/// How far apart the CPU's clock and the GPU's may be after import.
constexpr Duration kClockSlack = 50 * kMicrosecond;
/// How far two times on the GPU's clock may be out of order.
constexpr Duration kGpuSlack = 2 * kMicrosecond;

}  // namespace kernlane
