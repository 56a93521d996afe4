#include "model/analysis/rules/culprit.h"

#include <fmt/format.h>

#include "model/analysis/answers/pool_work.h"
#include "model/analysis/threads/pools.h"
#include "model/records/frameworks.h"

namespace kernlane::rules {
namespace {

/// A pool takes turns if, for this share of the time at fault, the member at work keeps another waiting.
constexpr double kShareInTheWay = 0.5;

}  // namespace

Culprit::Culprit(const Evidence& evidence, const OwnTime& time)
    : evidence_(evidence),
      trace_(evidence.trace),
      range_(time.mostly(&Entry::name, NameId::None)),
      time_(time.where([&](const Entry& entry) { return range_ == NameId::None || entry.name == range_; })),
      thread_(time_.largest(&Entry::thread).first),
      pool_(evidence.analysis.fact<Pools>().of(thread_)),
      where_(range_ == NameId::None ? "" : fmt::format(" in '{}'", trace_.names[range_].full)) {}

bool Culprit::spansRanks() const { return evidence_.analysis.fact<Pools>().spansRanks(thread_); }

std::string Culprit::label() const {
  const bool isOneRanks = spansRanks() && time_.mostly(&Entry::thread, ThreadId::None) != ThreadId::None;
  return pool_.size() > 1 && !isOneRanks ? evidence_.analysis.fact<Pools>().labelOf(thread_) : labelOf(trace_, thread_);
}

Stretches Culprit::stretches() const {
  const auto& phases = evidence_.analysis.fact<Phases>();
  return kernlane::without(
      evidence_.stretches,
      phases.during({Phase::Starting, Phase::Preparing, isAtExit() ? Phase::Aside : Phase::Exit}, TimeRange::all()));
}

Finding Culprit::begin(const char* rule) const {
  return time_.cases().support(
      {.rule = rule,
       .thread = thread_,
       .subject = range_ == NameId::None ? "" : trace_.names[range_].full,
       .title = capitalised(isAtExit() ? fmt::format("{} goes on after the GPU is done{}", label(), where_)
                                       : fmt::format("{} holds {} back{}", label(),
                                                     trace_.gpus.empty() ? "the run" : "the GPU", where_))});
}

WaitChain Culprit::chain() const {
  const bool isRank = spansRanks() && trace_.isMain(thread_);
  return isRank ? WaitChain() : chainTo(evidence_.analysis, thread_, label(), stretches());
}

std::string Culprit::spending(const Finding& finding, std::string_view how, std::string_view rest) const {
  const std::string waiters = chain().text;
  return capitalised(fmt::format("{} spends {} of the critical path {}{}{}.{}",
                                 waiters.empty() ? label() : waiters + ", which", formatDuration(finding.cost), how,
                                 where_, rest, spansRanks() ? " The saving is for the same fix in every rank." : ""));
}

Duration Culprit::excessOfSlowSteps(const Finding& finding) const {
  const Analysis& analysis = evidence_.analysis;
  const auto& steps = analysis.fact<Steps>();
  const Use use = time_.largest(&Entry::use).first;
  Duration excess = 0;
  for (const auto& [number, cause] : analysis.fact<StepCauses>()) {
    const auto [span, pace] = steps.all[number];
    if (pace != Step::Pace::Slow || cause.main.use != use || !std::ranges::binary_search(pool_, cause.main.thread))
      continue;
    if (finding.line != 0 && placeOf(trace_, cause) == Place{finding.function, finding.file, finding.line})
      excess += std::max<Duration>(0, std::min(cause.excess, span.clippedTo(analysis.window()).length() - steps.usual));
  }
  return excess;
}

bool Culprit::noteTakingTurns(Finding& finding) const {
  if (pool_.size() < 2 || spansRanks()) return false;
  const Turns turns = turnsOf(evidence_.analysis, pool_);
  if (shareOf(turns.inTheWay, time_.cases().tally.total) < kShareInTheWay) return false;
  const Descriptor& wait = trace_.catalog.descriptors[turns.usualWait];
  const std::string& object = trace_.catalog.strings[wait.detail];
  const bool isForInterpreter = object == kInterpreterLock;
  finding.detail += fmt::format(" They take turns: they wait {} for one another{}.", formatDuration(turns.waiting),
                                isForInterpreter ? ", at " + object : placeOf(trace_, wait.stack).phrase());
  finding.advice =
      isForInterpreter
          ? "More threads will not help. Use processes, or a library that releases the lock while it works."
          : "More workers will not help. Do this without holding what they wait for, or do less of it.";
  return true;
}

}  // namespace kernlane::rules
