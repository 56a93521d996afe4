#include "model/import/gpu_clock.h"

#include <fmt/format.h>

#include "model/analysis/workload.h"
#include "model/records/units.h"
#include "model/trace/correlation.h"

namespace kernlane {
namespace {

constexpr Duration kLeastOffset = 500 * kMillisecond;
constexpr Duration kQuickestLaunch = 5 * kMicrosecond;

/// One operation that began soon after its launch clears a device, which keeps this quick on any sound trace.
bool isSuspect(const Trace& trace, DeviceId device) {
  constexpr std::size_t kProbes = 16;
  bool anyLinked = false;
  for (const TrackId track : trace.tracksOf(TrackKind::Stream)) {
    if (trace.key(track).device != device) continue;
    for (std::size_t probe = 0; probe < kProbes; ++probe) {
      const EventRef operation{track, 0,
                               static_cast<std::uint32_t>(trace.tracks[track].lanes[0].size() * probe / kProbes)};
      const std::optional<EventRef> call = issuerOf(trace, operation);
      if (call && std::abs(trace.event(operation).start - trace.event(*call).start) < kLeastOffset) return false;
      anyLinked |= call.has_value() && !trace.descriptor(trace.event(operation)).has(kUntimed);
    }
  }
  return anyLinked;
}

}  // namespace

TracePtr correctGpuClocks(TraceBuilder& builder) {
  TracePtr trace = builder.snapshot();
  std::map<DeviceId, Duration> leastLatency;
  for (const DeviceId device : trace->catalog.devices.ids()) {
    if (isSuspect(*trace, device)) leastLatency[device] = kTimeLimit;
  }
  if (leastLatency.empty()) return trace;
  const Workload workload(*trace, TimeRange::all());
  for (const Operation& operation : workload.operations) {
    const auto least = leastLatency.find(trace->key(operation.ref.track).device);
    if (least == leastLatency.end() || operation.call == kNone) continue;
    // Measured from the call's end, since a first launch can spend seconds loading code.
    const Call& call = workload.calls[operation.call];
    least->second = std::min(least->second, operation.start - (operation.start > call.end ? call.end : call.start));
  }
  for (const auto& [device, latency] : leastLatency) {
    if (std::abs(latency) < kLeastOffset) continue;
    builder.shiftDevice(
        device, kQuickestLaunch - latency,
        fmt::format("The clock of GPU {} was {} {} the CPU's. Its work was moved to follow its launches.",
                    trace->catalog.devices[device].ordinal, formatDuration(std::abs(latency)),
                    latency > 0 ? "ahead of" : "behind"));
  }
  return builder.snapshot();
}

}  // namespace kernlane
