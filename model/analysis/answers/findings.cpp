#include "model/analysis/answers/findings.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <numeric>

#include "model/analysis/rules/rule.h"
#include "model/records/units.h"

namespace kernlane {
namespace {

using namespace rules;

constexpr std::size_t kMostOfOneRule = 8;
/// Each estimate is a lane of the replay. On a large trace there are only so many, though always one for each rule.
constexpr std::size_t kMostNodesReplayed = 100'000'000;
/// Below this share of its stretch, a fix is not worth anyone's afternoon.
constexpr double kWorthFixing = 0.02;
/// Other rules see a late rank's time too, and count a little more of it, but do not say that it is one rank's.
constexpr double kLatenessWeight = 1.5;
/// Of a job that stands waiting for this share of its time, a trace says little else until that is mended.
constexpr double kShareStalledToGoFirst = 0.25;
/// Tiny copies that are worth this share of a step are not just its input and its result.
constexpr double kShareThatBreaksAGraph = 0.1;

std::vector<Suspect> gatherSuspects(const Analysis& analysis, std::deque<Evidence>& evidence) {
  const Evidence& steady = evidence.emplace_back(analysis, std::initializer_list<Phase>{Phase::Steady});
  const Evidence& apart = evidence.emplace_back(
      analysis, std::initializer_list<Phase>{Phase::Starting, Phase::Preparing, Phase::Aside, Phase::Exit});
  std::vector<Suspect> suspects;
  for (const Evidence* part : {&steady, &apart}) {
    if (part->length == 0) continue;
    std::vector<std::unique_ptr<Watcher>> watchers;
    for (const auto make : kWatchers) watchers.push_back(make(*part));
    part->show(watchers);
    const std::size_t first = suspects.size();
    for (const auto& watcher : watchers) std::ranges::move(watcher->conclude(), std::back_inserter(suspects));
    for (const auto rule : kPathRules) std::ranges::move(rule(*part), std::back_inserter(suspects));
    for (Suspect& suspect : std::views::drop(suspects, first)) {
      suspect.finding.isOneOff = part == &apart;
      suspect.holdsForEachStep = part == &steady;
      for (std::optional<Change>* fix : {&suspect.fix, &suspect.otherFix}) {
        if (*fix) std::tie((*fix)->during, (*fix)->isForSteadyState) = std::pair(part->stretches, part == &steady);
      }
    }
  }
  for (const auto rule : kRunRules) std::ranges::move(rule(analysis), std::back_inserter(suspects));
  const auto hang = std::ranges::find(suspects, "hang", [](const Suspect& suspect) { return suspect.finding.rule; });
  const TimeRange hung = hang != suspects.end() ? hang->finding.evidence : TimeRange();
  std::erase_if(suspects, [&](const Suspect& suspect) {
    const Finding& finding = suspect.finding;
    // The time that a program hung for is no cost that a faster one would save.
    if (finding.rule != "hang" && finding.cost > 0 && finding.evidence.clippedTo(hung).length() > finding.cost / 2)
      return true;
    return !analysis.scope().includes(finding.thread) ||
           (finding.isOneOff && shareOf(finding.cost, analysis.window().length()) < kWorthFixing);
  });
  return suspects;
}

/// Each rule's costliest case goes first. Returns how many are to be priced.
std::size_t putMostPromisingFirst(const Analysis& analysis, std::vector<Suspect>& suspects) {
  std::ranges::stable_sort(suspects, std::greater(), [](const Suspect& suspect) {
    return std::pair(!suspect.finding.isOneOff, suspect.finding.cost);
  });
  std::map<std::string, std::size_t> seen;
  std::vector<Suspect> firsts;
  std::vector<Suspect> others;
  for (Suspect& suspect : suspects) {
    const std::size_t before = seen[suspect.finding.rule]++;
    if (before < kMostOfOneRule) (before == 0 ? firsts : others).push_back(std::move(suspect));
  }
  suspects = std::move(firsts);
  std::ranges::move(others, std::back_inserter(suspects));
  const std::size_t nodes = analysis.fact<Graph>().tape.blocks.size() * Tape::kNodesInBlock;
  return std::min(suspects.size(), std::max(seen.size(), kMostNodesReplayed / (nodes + 1)));
}

/// The steps that the window shows.
struct Loop {
  Duration length = 0;
  Duration steady = 0;
  Duration usualStep = 0;
  /// A slow or warm-up step holds a usual step's work besides, so a fix for the steady ones gains there too.
  double allOverSteady = 1;
  bool hasGpu = false;
};

Loop loopOf(const Analysis& analysis) {
  const auto& phases = analysis.fact<Phases>();
  const auto& steps = analysis.fact<Steps>();
  const TimeRange window = analysis.window();
  const Duration steady = lengthOf(phases.during({Phase::Steady}, window));
  Duration usualParts = 0;
  for (const Step& step : steps.all) {
    if (step.pace != Step::Pace::Steady) usualParts += std::min(steps.usual, step.span.clippedTo(window).length());
  }
  return {lengthOf(phases.during({Phase::Steady, Phase::SlowStep}, window)), steady, steps.usual,
          1 + shareOf(usualParts, steady), !analysis.trace().gpus.empty()};
}

std::string fromTo(Duration low, Duration high) {
  return formatDuration(low) == formatDuration(high) ? formatDuration(low)
                                                     : formatDuration(low) + " to " + formatDuration(high);
}

void appraise(Suspect& suspect, Estimate saving, const Loop& loop, Duration window) {
  Finding& finding = suspect.finding;
  const Duration whole = suspect.holdsForEachStep               ? loop.steady
                         : finding.isOneOff || loop.length == 0 ? window
                                                                : loop.length;
  for (Duration* time : {&saving.likely, &saving.low, &saving.high}) *time = std::clamp<Duration>(*time, 0, whole);
  const double share = shareOf(saving.likely, whole);
  const auto stepWith = [&](Duration saved) { return scaled(loop.usualStep, 1 - shareOf(saved, whole)); };
  const std::string step = fromTo(stepWith(saving.high), stepWith(saving.low));
  const Duration inSlowSteps = share >= kLeastGain ? suspect.inSlowSteps : 0;
  for (Duration* time : {&saving.likely, &saving.low, &saving.high})
    *time = suspect.holdsForEachStep ? scaled(*time, loop.allOverSteady) + inSlowSteps : *time;
  const std::string amount = fromTo(saving.low, saving.high);
  if (!suspect.holdsForEachStep) saving.next.clear();
  if (share < kLeastGain) {
    finding.worth = "Fixing this would not shorten this run.";
  } else if (finding.isOneOff) {
    finding.worth = fmt::format("Saves {}, once ({} of this run).", amount, formatShare(share));
  } else if (suspect.holdsForEachStep && loop.usualStep > 0 && step != formatDuration(loop.usualStep)) {
    finding.worth =
        fmt::format("Saves {}: a step would take {} instead of {}.", amount, step, formatDuration(loop.usualStep));
  } else {
    finding.worth = fmt::format("Saves {} ({} of the {}).", amount, formatShare(share),
                                loop.usualStep > 0 && loop.length > 0 ? "loop"
                                : loop.hasGpu                         ? "time that the GPU is in use"
                                                                      : "run");
  }
  if (share >= kLeastGain || saving.isUnsure()) finding.worth += saving.caveats();
  finding.share = share;
  finding.isWorthFixing |= share >= kWorthFixing;
  finding.saving = std::move(saving);
}

/// A rule that has not said where its fault is gets the place of its example, if that is a line of the user's.
void locateExample(const Analysis& analysis, Finding& finding) {
  // Between ranks, the example is a wait on another rank than the one at fault.
  if (!finding.example || !finding.function.empty() || finding.process) return;
  const Place place = wholeStackOf(analysis, *finding.example).place(analysis.trace());
  if (place.line == 0) return;
  locate(place, finding);
  const bool isWork = analysis.trace().key(finding.example->track).kind == TrackKind::Stream;
  finding.detail += fmt::format(" {} {}{}.", finding.rule == "hang" ? "It was" : "The longest is",
                                isWork ? "issued" : "called", place.phrase());
  if (!isWork && finding.rule != "launch-bound") finding.move += "," + place.phrase();
}

/// A graph cannot hold a step that keeps going back to the host, so that has to be mended first.
void putCopiesBeforeGraphs(std::vector<Finding>& ranked) {
  const auto graph = std::ranges::find(ranked, "launch-bound", &Finding::rule);
  const auto copies = std::find_if(graph, ranked.end(), [&](const Finding& finding) {
    return finding.rule == "tiny-copies" && finding.thread == graph->thread && !finding.isOneOff &&
           finding.share >= kShareThatBreaksAGraph;
  });
  if (copies == ranked.end()) return;
  graph->detail += " Its tiny copies would break a graph up, so mend those first.";
  std::rotate(graph, copies, copies + 1);
}

}  // namespace

Findings::Findings(const Analysis& analysis) {
  std::deque<Evidence> evidence;
  std::vector<Suspect> suspects = gatherSuspects(analysis, evidence);
  const std::size_t priced = putMostPromisingFirst(analysis, suspects);
  std::vector<Change> changes;
  for (const Suspect& suspect : std::span(suspects).first(priced)) {
    if (suspect.fix) changes.push_back(*suspect.fix);
    if (suspect.otherFix) changes.push_back(*suspect.otherFix);
  }
  const std::vector<Estimate> estimates = estimate(analysis, changes);
  const Loop loop = loopOf(analysis);
  const Duration window = analysis.window().length();
  for (std::size_t i = 0, next = 0; i < suspects.size(); ++i) {
    Suspect& suspect = suspects[i];
    Finding& finding = suspect.finding;
    finding.worth = "The saving is not estimated.";
    if (suspect.fix && i < priced) {
      appraise(suspect, estimates[next++], loop, window);
      if (suspect.otherFix) {
        const Duration saved =
            scaled(std::max<Duration>(estimates[next++].likely, 0), suspect.holdsForEachStep ? loop.allOverSteady : 1);
        finding.worth += fmt::format(" {} would save {}.", suspect.otherFixIs, formatDuration(saved));
      }
    } else if (finding.saving) {
      appraise(suspect, *finding.saving, loop, window);
    }
    const bool gainsNothing =
        finding.saving &&
        shareOf(finding.saving->likely,
                std::max(loop.length, analysis.fact<Graph>().workSpan.clippedTo(analysis.window()).length())) <
            kLeastGain;
    if ((suspect.claimsToHoldBack && gainsNothing) || (finding.isOneOff && !finding.isWorthFixing)) continue;
    locateExample(analysis, finding);
    if (finding.thread != ThreadId::None) finding.process = analysis.trace().catalog.threads[finding.thread].process;
    ranked.push_back(std::move(finding));
  }
  for (Finding& finding : ranked) {
    finding.isCovered = finding.rule == "tiny-launches" && std::ranges::any_of(ranked, [&](const Finding& other) {
                          return other.rule == "launch-bound" && other.isOneOff == finding.isOneOff &&
                                 other.thread == analysis.fact<ThreadLives>()[finding.thread].owner;
                        });
  }
  std::ranges::stable_sort(ranked, std::greater(), [&](const Finding& finding) {
    const Duration saving = !finding.saving              ? 0
                            : finding.saving->isUnsure() ? std::midpoint(finding.saving->low, finding.saving->likely)
                                                         : finding.saving->likely;
    // Without a GPU, the ranks' own work is what the job is for, and to remove that would always save most.
    const bool isLate = finding.rule == "late-rank";
    const bool goesFirst = isLate && (!loop.hasGpu || shareOf(finding.cost, loop.length) >= kShareStalledToGoFirst);
    return std::tuple(finding.rule == "hang", finding.isWorthFixing, !finding.isOneOff, !finding.isCovered, goesFirst,
                      isLate ? scaled(saving, kLatenessWeight) : saving, finding.cost);
  });
  putCopiesBeforeGraphs(ranked);
}

std::vector<Finding> Findings::shown() const {
  std::vector<Finding> list = ranked;
  std::erase_if(list, [](const Finding& finding) { return finding.isCovered; });
  return list;
}

}  // namespace kernlane
