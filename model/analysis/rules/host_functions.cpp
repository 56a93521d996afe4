#include <fmt/format.h>

#include "model/analysis/rules/rule.h"
#include "model/records/units.h"

namespace kernlane::rules {
namespace {

/// Even an empty one holds its stream while the driver's thread wakes up and answers.
constexpr Duration kEmptyHostFunction = 150 * kMicrosecond;

/// The driver runs them on a thread of its own: the one without calls that was busiest while the longest ran.
std::optional<DescriptorId> functionRunIn(const Evidence& evidence, ThreadId caller, TimeRange longest) {
  const Trace& trace = evidence.trace;
  std::pair<Duration, ThreadId> busiest(0, ThreadId::None);
  for (const TrackId track : trace.tracksOf(TrackKind::Hotspots)) {
    const TrackKey& key = trace.key(track);
    const Lane& work = trace.tracks[track].lanes.front();
    // A thread that works just as much before and after is about something else.
    const Duration more = 2 * work.busyTime(longest) - work.busyTime({longest.end, longest.end + longest.length()}) / 2;
    if (caller != ThreadId::None && key.process == trace.catalog.threads[caller].process &&
        !evidence.lives[key.thread].isFollowed() && more > 0)
      busiest = std::max(busiest, {more, key.thread});
  }
  if (busiest.second == ThreadId::None) return std::nullopt;
  FunctionTally tally(trace, busiest.second);
  for (const TimeRange stretch : evidence.stretches) tally.add(stretch);
  return tally.hottest();
}

}  // namespace

std::vector<Suspect> hostFunctions(const Evidence& evidence) {
  std::map<ThreadId, Cases> byThread;
  for (const PathAccount::Entry* entry : evidence.path) {
    if (entry->use == Use::HostFunction) byThread[entry->thread].add(*entry);
  }
  const auto emptied = [](const Node& node, Outlook) {
    if (!node.waitsForHostFunction()) return Effect();
    if (node.isWork()) return Effect{.saved = std::max<Duration>(0, node.start - node.ready - kEmptyHostFunction)};
    return Effect{.kept = std::min(1.0, shareOf(kEmptyHostFunction, node.end - node.ready))};
  };
  std::vector<Suspect> suspects;
  for (const auto& [thread, cases] : byThread) {
    if (shareOf(cases.tally.total, evidence.length) < kLeastShareOfPath) continue;
    Finding finding =
        cases.support({.rule = "host-function",
                       .thread = thread,
                       .title = fmt::format("Host functions of {} hold their stream", labelOf(evidence.trace, thread)),
                       .advice = "Let the function only signal a thread of your own, or run it in a second stream that "
                                 "waits for an event.",
                       .move = "take the work out of the host functions"});
    if (const std::optional<DescriptorId> function = functionRunIn(evidence, thread, cases.longest)) {
      locate(placeOfSample(evidence.trace, *function), finding);
      finding.subject = finding.function;
      finding.title += ", running " + finding.function;
    }
    finding.detail = fmt::format("They take {} of the critical path{}, and nothing in their stream runs meanwhile.",
                                 formatDuration(cases.tally.total), placeOf(finding));
    suspects.push_back({std::move(finding), Change{.effect = emptied, .threads = only(thread)}, true});
  }
  return suspects;
}

}  // namespace kernlane::rules
