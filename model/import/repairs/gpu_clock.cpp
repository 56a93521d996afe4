#include <fmt/format.h>

#include "model/import/repairs/repairs.h"
#include "model/records/units.h"
#include "model/trace/correlation.h"

namespace kernlane {
namespace {

/// Clocks that disagree by less than this still give a picture that can be read.
constexpr Duration kMinGpuOffset = 500 * kMillisecond;
constexpr Duration kQuickestLaunch = 5 * kMicrosecond;
/// No launch queue holds this much work, so with no wait to judge by, such a delay is the clock's.
constexpr Duration kLongestBacklog = 60 * kSecond;

/// One operation that began soon after its launch clears a device, which keeps this quick on any sound trace.
bool isSuspect(const Trace& trace, Correlation& correlation, const std::vector<TrackId>& streams) {
  constexpr std::size_t kProbes = 16;
  bool anyLinked = false;
  for (const TrackId track : streams) {
    for (std::size_t probe = 0; probe < kProbes; ++probe) {
      const EventRef operation{track, 0,
                               static_cast<std::uint32_t>(trace.tracks[track].lanes[0].size() * probe / kProbes)};
      const std::optional<EventRef> call = correlation.issuerOf(operation);
      if (!call || trace.descriptor(trace.event(operation)).has(kUntimed)) continue;
      if (std::abs(trace.event(operation).start - trace.event(*call).start) < kMinGpuOffset) return false;
      anyLinked = true;
    }
  }
  return anyLinked;
}

struct Evidence {
  Duration leastLatency = kTimeLimit;
  Time firstIssue = kTimeLimit;
  Time firstStart = kTimeLimit;
};

/// Work that starts long after every launch may only have stood in a long queue. It cannot have if a wait for it was
/// over before any of it began.
bool isAhead(const Trace& trace, ProcessId process, const Evidence& seen) {
  bool isContradicted = false;
  for (const TrackId track : trace.tracksOf(TrackKind::Calls)) {
    if (trace.key(track).process != process) continue;
    trace.forEach(track, {seen.firstIssue, seen.firstStart}, [&](EventRef, const Event& call) {
      const Role role = trace.roles[call.descriptor];
      const bool waits = isWait(role) || role == Role::BlockingCopy;
      isContradicted |= waits && call.start >= seen.firstIssue && call.end() < seen.firstStart;
    });
  }
  return isContradicted || seen.leastLatency > kLongestBacklog;
}

}  // namespace

bool correctGpuClocks(TraceBuilder& builder, const Trace& trace) {
  std::map<DeviceId, std::vector<TrackId>> streams;
  for (const TrackId track : trace.tracksOf(TrackKind::Stream)) streams[trace.key(track).device].push_back(track);
  Correlation correlation(trace);
  std::map<DeviceId, Evidence> suspects;
  for (const auto& [device, tracks] : streams) {
    if (isSuspect(trace, correlation, tracks)) suspects[device] = {};
  }
  if (suspects.empty()) return false;
  forEachOperation(trace, TimeRange::all(), [&](const Operation& work) {
    const auto suspect = suspects.find(trace.key(work.ref.track).device);
    if (suspect == suspects.end() || !work.call || trace.descriptor(work).has(kUntimed)) return;
    // Measured from the call's end, since a first launch can spend seconds loading code.
    const Event call = trace.event(*work.call);
    Evidence& seen = suspect->second;
    seen = {std::min(seen.leastLatency, work.start - (work.start > call.end() ? call.end() : call.start)),
            std::min(seen.firstIssue, call.start), std::min(seen.firstStart, work.start)};
  });
  bool moved = false;
  for (const auto& [id, seen] : suspects) {
    const Device& device = trace.catalog.devices[id];
    const Duration latency = seen.leastLatency;
    if (std::abs(latency) < kMinGpuOffset || (latency > 0 && !isAhead(trace, device.process, seen))) continue;
    builder.shiftDevice(id, kQuickestLaunch - latency);
    builder.warnAbout(
        device.process,
        fmt::format("The clock of GPU {} was {} {} the CPU's. Its work was moved to follow its launches.",
                    device.ordinal, formatDuration(std::abs(latency)), latency > 0 ? "ahead of" : "behind"));
    moved = true;
  }
  return moved;
}

}  // namespace kernlane
