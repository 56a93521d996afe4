#include <fmt/format.h>

#include "model/analysis/rules/own_time.h"
#include "model/records/units.h"

namespace kernlane::rules {
namespace {

/// Every program prepares something, so this must be more than usual.
constexpr double kLeastShareForStartUp = 0.10;

using Entry = PathAccount::Entry;

}  // namespace

std::vector<Suspect> startUpCost(const Analysis& analysis) {
  const Evidence evidence(analysis, {Phase::Preparing});
  const Trace& trace = evidence.trace;
  std::map<ThreadId, OwnTime> times;
  for (const Entry* entry : evidence.path) {
    if (entry->isOwnTime() && !entry->isCompiling) times[entry->thread].entries.push_back(entry);
  }
  std::vector<Suspect> suspects;
  for (const auto& [thread, time] : times) {
    const Cases all = time.cases();
    if (shareOf(all.tally.total, analysis.window().length()) < kLeastShareForStartUp) continue;
    const NameId range = time.mostly(&Entry::name, NameId::None);
    Change fix = removing(analysis, {thread}, [](const Node&, const Piece&) { return true; });
    fix.during = evidence.stretches;
    suspects.push_back(
        {all.support(
             {.rule = "startup-cost",
              .thread = thread,
              .subject = range == NameId::None ? "" : trace.names[range].full,
              .title = "The first kernel comes late",
              .detail = fmt::format(
                  "{} spends {} preparing before the first kernel, not counting the creation of the context.",
                  subjectOf(trace, thread), formatDuration(all.tally.total)),
              .advice =
                  "Prepare input while CUDA starts or while the first batch runs. In a longer run this matters less.",
              .move = "prepare input while CUDA starts",
              .isOneOff = true}),
         std::move(fix)});
  }
  return suspects;
}

}  // namespace kernlane::rules
