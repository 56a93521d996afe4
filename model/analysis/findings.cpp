#include "model/analysis/findings.h"

#include <fmt/format.h>

#include <algorithm>
#include <future>

#include "model/analysis/critical_path.h"
#include "model/analysis/rules/rule.h"
#include "model/analysis/thread_context.h"
#include "model/records/units.h"

namespace kernlane {
namespace {

using namespace rules;

constexpr Rule* kRules[] = {slowThreads,   startUpCost,    deviceSyncInLoop,          allocationInLoop, failedCalls,
                            apiContention, tinyLaunches,   poorLaunchShapes,          pageableCopies,   tinyCopies,
                            noCopyOverlap, pageFaultStorm, defaultStreamSerialisation};

/// Runs `work(i)` for each i below `count` on two threads.
template <class Work>
void inParallel(std::size_t count, Work work) {
  std::atomic<std::size_t> next = 0;
  const auto takeTurns = [&] {
    for (std::size_t i = next++; i < count; i = next++) work(i);
  };
  std::future<void> helper = std::async(std::launch::async, takeTurns);
  takeTurns();
  helper.get();
}

/// Each estimate replays the whole run, so on a large trace only so many are made: each rule's costliest case first.
std::size_t putMostPromisingFirst(const Analysis& analysis, std::vector<Suspect>& suspects) {
  constexpr std::size_t kMostOfOneRule = 8;
  std::ranges::stable_sort(suspects, std::greater(), [](const Suspect& suspect) { return suspect.finding.cost; });
  std::map<std::string, std::size_t> seen;
  std::erase_if(suspects, [&](const Suspect& suspect) { return ++seen[suspect.finding.rule] > kMostOfOneRule; });
  seen.clear();
  std::vector<Suspect> firsts;
  std::vector<Suspect> others;
  for (Suspect& suspect : suspects) (seen[suspect.finding.rule]++ == 0 ? firsts : others).push_back(std::move(suspect));
  suspects = std::move(firsts);
  std::ranges::move(others, std::back_inserter(suspects));
  const std::size_t events = analysis.workload().calls.size() + analysis.workload().operations.size();
  return std::min(suspects.size(), std::max<std::size_t>(seen.size(), 100'000'000 / (events + 1)));
}

}  // namespace

Findings::Findings(const Analysis& analysis) {
  std::vector<std::vector<Suspect>> byRule(std::size(kRules));
  const Evidence evidence(analysis);
  inParallel(byRule.size(), [&](std::size_t i) {
    analysis.stopIfAsked();
    byRule[i] = kRules[i](evidence);
  });
  std::vector<Suspect> suspects;
  for (std::vector<Suspect>& found : byRule) std::ranges::move(found, std::back_inserter(suspects));
  std::erase_if(suspects, [&](const Suspect& suspect) { return !analysis.scope().includes(suspect.finding.thread); });

  inParallel(putMostPromisingFirst(analysis, suspects), [&](std::size_t i) {
    if (suspects[i].fix) suspects[i].finding.saving = std::max<Duration>(0, timeSavedBy(analysis, *suspects[i].fix));
  });
  for (Suspect& suspect : suspects) ranked.push_back(std::move(suspect.finding));
  std::ranges::stable_sort(ranked, std::greater(),
                           [](const Finding& finding) { return std::pair(finding.saving.value_or(0), finding.cost); });
}

std::string describeSaving(const Finding& finding, Duration runLength) {
  if (!finding.saving) return "The saving is not estimated.";
  const double share = shareOf(*finding.saving, runLength);
  if (share < 0.002) return "Fixing this would not shorten this run.";
  return fmt::format("Saves up to {} ({} of the run).", formatDuration(*finding.saving), formatShare(share));
}

}  // namespace kernlane
