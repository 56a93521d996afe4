#include "model/analysis/what_if.h"

#include <fmt/ranges.h>

#include "model/analysis/replay.h"
#include "model/analysis/thread_time.h"
#include "model/records/error.h"
#include "model/records/units.h"

namespace kernlane {
namespace {

/// For each thread, the time that it spends within the chosen ranges.
IdVector<ThreadId, Lane> timeWithin(const Analysis& analysis, const IdVector<DescriptorId, char>& chosen) {
  const Trace& trace = analysis.trace();
  IdVector<ThreadId, std::vector<Event>> ranges(trace.catalog.threads.size());
  for (const TrackId track : trace.tracksOf(TrackKind::Ranges)) {
    trace.forEach(track, analysis.scope().range, [&](EventRef, const Event& range) {
      if (chosen[range.descriptor] != 0) ranges[trace.key(track).thread].push_back(range);
    });
  }
  IdVector<ThreadId, Lane> lanes;
  for (std::vector<Event>& own : ranges) {
    std::ranges::sort(own, {}, &Event::start);
    LaneBuilder lane;
    for (const Event& range : own) {
      const TimeRange rest = range.span().clippedTo({lane.freeFrom(), kTimeLimit});
      if (!rest.empty()) lane.append({rest.begin, rest.length()});
    }
    lanes.push_back(lane.snapshot());
  }
  return lanes;
}

}  // namespace

std::vector<NameId> findNames(const Trace& trace, std::string_view name) {
  std::vector<NameId> found;
  std::vector<std::string> similar;
  for (const NameId id : trace.names.ids()) {
    const auto& [full, brief] = trace.names[id];
    if (full == name || brief == name || brief.substr(0, brief.find('<')) == name) found.push_back(id);
    if (full.find(name) != std::string::npos && similar.size() < 8) similar.push_back(brief);
  }
  if (!found.empty()) return found;
  if (similar.empty())
    throw Error("no kernel, call or range is named '{}': 'kernlane report summary' lists the names", name);
  throw Error("no kernel, call or range is named '{}': similar names are {}", name, fmt::join(similar, ", "));
}

Prediction predict(const Analysis& analysis, const std::vector<NameId>& names, double speedUp) {
  const Workload& workload = analysis.workload();
  const Scope& scope = analysis.scope();
  IdVector<DescriptorId, char> chosen;
  for (const NameId name : analysis.trace().nameIds) chosen.push_back(std::ranges::find(names, name) != names.end());
  const IdVector<ThreadId, Lane> ranges = timeWithin(analysis, chosen);
  const auto scaled = [speedUp](Duration time) { return static_cast<Duration>(static_cast<double>(time) / speedUp); };
  const auto isInRange = [&](const Call& call) {
    return !ranges[call.thread].within({call.start, call.start + 1}).empty();
  };
  const auto changesCall = [&](std::uint32_t position) {
    const Call& call = workload.calls[position];
    return scope.includes(call.thread) && (chosen[call.descriptor] != 0 || isInRange(call));
  };
  PieceCutter cutter(analysis);
  const Change change{
      .operation =
          [&](const Operation& operation) {
            // A faster launch does not make its kernel faster, but a removed one launches nothing.
            const bool followsItsCall =
                operation.call != kNone && changesCall(operation.call) &&
                (speedUp == kRemoved || isInRange(workload.calls[operation.call]) ||
                 analysis.trace().catalog.descriptors[operation.descriptor].kind == EventKind::Memcpy);
            const bool isChosen = chosen[operation.descriptor] != 0 && scope.includes(workload.threadOf(operation));
            return isChosen || followsItsCall ? scaled(operation.duration()) : operation.duration();
          },
      .cost = [&](const Step& step,
                  Duration part) { return step.role != Role::StartUp && changesCall(step.call) ? scaled(part) : part; },
      .dropsWait = [&](const Step& step) { return speedUp == kRemoved && changesCall(step.call); },
      .ownTimeSaved =
          [&](const Step& step, TimeRange gap) {
            Duration within = 0;
            if (ranges[step.thread].size() == 0 || !scope.includes(step.thread)) return within;
            cutter.cutGap(step, gap, [&](const Piece& piece) {
              within += piece.activity == Activity::Overhead ? 0 : ranges[step.thread].busyTime(piece.span);
            });
            return within - scaled(within);
          }};
  const Duration before = analysis.window().length();
  return {before, before - timeSavedBy(analysis, change)};
}

std::string describe(const Prediction& prediction) {
  const auto [before, after] = prediction;
  const double share = shareOf(std::abs(before - after), before);
  if (share < 0.001)
    return fmt::format("The run would still take {}: something else sets its length.", formatDuration(before));
  return fmt::format("The run would take {} instead of {}: {} {}.", formatDuration(after), formatDuration(before),
                     formatShare(share), after < before ? "less" : "more");
}

}  // namespace kernlane
