// Records of GPU work that are too long, or missing.
#include <fmt/format.h>

#include <set>

#include "model/import/repairs/repairs.h"
#include "model/records/units.h"
#include "model/trace/correlation.h"

namespace kernlane {
namespace {

/// The two clocks drift apart by less than this, so work that outlasts its wait by more is wrongly recorded.
constexpr Duration kLeastExcess = 10 * kMillisecond;
/// Launches fail or are cut off at a trace's end now and then. More than this share is the file's fault.
constexpr double kMostMissingByChance = 0.1;

/// A process's waits for a whole device that returned, in order of start.
std::vector<TimeRange> deviceWaitsOf(const Trace& trace, ProcessId process) {
  std::vector<TimeRange> waits;
  for (const TrackId track : trace.tracksOf(TrackKind::Calls)) {
    if (trace.key(track).process != process) continue;
    trace.forEach(track, TimeRange::all(), [&](EventRef, const Event& event) {
      if (trace.roles[event.descriptor] != Role::DeviceWait) return;
      if (const Descriptor& call = trace.descriptor(event); call.result == 0 && !call.has(kUnfinished))
        waits.push_back(event.span());
    });
  }
  std::ranges::sort(waits, {}, &TimeRange::begin);
  return waits;
}

/// The start of the first later launch's work in the same stream, if that began before `work` had ended.
std::optional<Time> overtakenAt(const Trace& trace, const Placed& work) {
  std::optional<Time> first;
  for (const Lane& lane : trace.tracks[work.ref.track].lanes) {
    const std::size_t next = lane.countBefore(work.start + 1);
    if (next < lane.size() && lane[next].start < work.end() && lane[next].correlation != work.correlation)
      first = std::min(first.value_or(kTimeLimit), lane[next].start);
  }
  return first;
}

/// Calls `visit(descriptor, how many)`, mostly from the chunks' own totals.
template <class Visit>
void countByDescriptor(const Track& track, Visit visit) {
  for (const Lane& lane : track.lanes) {
    lane.forEachChunk(lane.whole(), [&](const Chunk& chunk, std::size_t, IndexRange) {
      for (const auto& [descriptor, tally] : chunk.tallies()) visit(descriptor, tally.count);
      for (std::size_t i = 0; chunk.tallies().empty() && i < chunk.size(); ++i) visit(chunk.descriptor(i), 1);
    });
  }
}

}  // namespace

bool cutOverlongWork(TraceBuilder& builder, const Trace& trace) {
  const std::vector<TrackId> streams = trace.tracksOf(TrackKind::Stream);
  std::map<ProcessId, std::set<DeviceId>> devices;
  for (const TrackId track : streams) devices[trace.key(track).process].insert(trace.key(track).device);
  Correlation correlation(trace);
  std::map<ProcessId, std::vector<TimeRange>> waits;
  std::map<ProcessId, std::int64_t> counts;
  for (const TrackId track : streams) {
    const ProcessId process = trace.key(track).process;
    const std::vector<Lane>& lanes = trace.tracks[track].lanes;
    std::map<std::pair<Time, std::uint32_t>, Duration> lengths;
    // In a stream without overlaps, only the last can be too long. With several GPUs, the wait may be another's.
    const Time from = lanes.size() > 1 ? -kTimeLimit : lanes[0][lanes[0].size() - 1].start;
    trace.forEach(track, {from, kTimeLimit}, [&](EventRef ref, const Event& work) {
      if (work.duration <= kLeastExcess || trace.descriptor(work).has(kUnfinished)) return;
      const std::optional<Time> overtaken = overtakenAt(trace, {work, ref});
      const bool isLast = work.end() == trace.tracks[track].span().end && devices[process].size() == 1;
      if (!overtaken && !isLast) return;
      if (!waits.contains(process)) waits[process] = deviceWaitsOf(trace, process);
      const std::optional<EventRef> call = correlation.issuerOf(ref);
      auto wait =
          std::ranges::lower_bound(waits[process], call ? trace.event(*call).end() : work.start, {}, &TimeRange::begin);
      while (wait != waits[process].end() && wait->end < work.start) ++wait;
      if (wait != waits[process].end() && wait->end < work.end() - kLeastExcess)
        lengths[{work.start, work.correlation}] = std::min(wait->end, overtaken.value_or(kTimeLimit)) - work.start;
    });
    if (lengths.empty()) continue;
    builder.rewrite(track, [&](Event& work) {
      if (const auto found = lengths.find({work.start, work.correlation}); found != lengths.end())
        work.duration = found->second;
    });
    counts[process] += std::ssize(lengths);
  }
  for (const auto& [process, count] : counts) {
    builder.warnAbout(process, fmt::format("{} outlasted a wait for the whole GPU, which cannot be. Each was cut at "
                                           "that wait's end, or at the start of its stream's next work.",
                                           countOf(count, "GPU operation")));
  }
  return !counts.empty();
}

bool warnOfMissingWork(TraceBuilder& builder, const Trace& trace) {
  struct Counts {
    std::int64_t launches = 0;
    std::int64_t kernels = 0;
    bool captures = false;  ///< A launch into a graph that is being captured runs nothing.
  };
  std::map<ProcessId, Counts> processes;
  for (const TrackKind kind : {TrackKind::Calls, TrackKind::Stream}) {
    for (const TrackId track : trace.tracksOf(kind)) {
      Counts& counts = processes[trace.key(track).process];
      // A call inside another is the same launch.
      const Track outermost{{trace.tracks[track].lanes.front()}};
      countByDescriptor(kind == TrackKind::Calls ? outermost : trace.tracks[track],
                        [&](DescriptorId id, std::int64_t count) {
                          const Descriptor& descriptor = trace.catalog.descriptors[id];
                          counts.launches += trace.roles[id] == Role::Launch && descriptor.result == 0 ? count : 0;
                          counts.kernels += descriptor.kind == EventKind::Kernel ? count : 0;
                          counts.captures |= trace.roles[id] == Role::BeginCapture;
                        });
    }
  }
  bool warned = false;
  for (const auto& [process, counts] : processes) {
    const std::int64_t missing = counts.launches - counts.kernels;
    if (shareOf(missing, counts.launches) <= kMostMissingByChance || (counts.captures && counts.kernels > 0)) continue;
    builder.warnAbout(process, fmt::format("{} of {} have no record of a kernel, so the GPU looks idler than it was. "
                                           "The tool that wrote this file lost them, or was not tracing the GPU.",
                                           formatCount(missing), countOf(counts.launches, "launch")));
    warned = true;
  }
  return warned;
}

}  // namespace kernlane
