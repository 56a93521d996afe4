// Rules about how a run goes: slow-step and compilation.

#include <fmt/format.h>

#include "model/analysis/answers/critical_path.h"
#include "model/analysis/rules/rule.h"
#include "model/analysis/threads/pieces.h"
#include "model/records/units.h"

namespace kernlane::rules {
namespace {

/// Slow steps of one cause count together. If they cost less of the loop, they are the noise of any machine.
constexpr double kLeastShareOfLoop = 0.02;

struct SlowGroup {
  std::vector<std::uint32_t> steps;
  std::uint32_t worst = 0;
  Duration excess = 0;
  Stretches spans;
};

const char* adviceFor(Use use) {
  switch (use) {
    case Use::Blocked:
    case Use::Join: return "Find what it waited for in this step, such as input or a lock, and have that ready sooner.";
    case Use::OwnWork:
    case Use::OutsideCuda:
      return "Move what it does in this step, such as logging or saving, to another thread, or do it less often.";
    case Use::Driver: return "Load and compile before the loop, keep shapes fixed, and cache what is compiled.";
    default: return "Zoom to this step, and compare it with its neighbours.";
  }
}

Suspect describeSlowSteps(const Analysis& analysis, const SlowGroup& group, bool isWarmUp) {
  const Trace& trace = analysis.trace();
  const auto& steps = analysis.fact<Steps>();
  const StepCause& cause = analysis.fact<StepCauses>().at(group.worst);
  const TimeRange worst = steps.all[group.worst].span;
  const bool isOne = group.steps.size() == 1;
  const std::string which = isOne ? fmt::format("step {}", group.worst)
                                  : countOf(std::ssize(group.steps), isWarmUp ? "warm-up step" : "slow step");
  Finding finding{
      .rule = "slow-step",
      .thread = cause.main.thread,
      .subject = fmt::format("step {}", group.worst),
      .title = isOne ? fmt::format("Step {}{} takes {} instead of {}", group.worst, isWarmUp ? ", the warm-up," : "",
                                   formatDuration(worst.length()), formatDuration(steps.usual))
                     : fmt::format("{} take up to {} instead of {}", which, formatDuration(worst.length()),
                                   formatDuration(steps.usual)),
      .detail = fmt::format(
          "{}{} of the extra time is because {}.", isOne ? "" : fmt::format("In step {}, the slowest, ", group.worst),
          formatDuration(std::min(cause.excess, worst.length() - steps.usual)), describe(trace, cause)),
      .advice = isWarmUp ? "Libraries load, tune and allocate in the first steps. In a longer run this matters less."
                         : adviceFor(cause.main.isCompiling ? Use::Driver : cause.main.use),
      .move = fmt::format("look at {}, where {}", which, describe(trace, cause)),
      .cost = group.excess,
      .evidence = worst,
      .isOneOff = isWarmUp,
      // Steps lie end to end on the critical path, so a step that is shorter shortens the run by as much.
      .saving =
          Estimate{group.excess, group.excess, group.excess, analysis.fact<CriticalPath>().inferredShare(group.spans)}};
  locate(placeOf(trace, cause), finding);
  for (const std::uint32_t number : group.steps) {
    const TimeRange span = steps.all[number].span;
    if (number != group.worst) finding.others.add({span, std::nullopt, span.length()});
  }
  return {finding};
}

/// The driver's loading has no stack of its own, but samples say where the program was meanwhile.
Place sampledPlaceOf(const Trace& trace, ThreadId thread, const Cases& cases) {
  FunctionTally tally(trace, thread);
  for (const Instance& instance : cases.instances) tally.add(instance.span);
  const std::optional<DescriptorId> function = tally.hottest();
  const Place place = function ? placeOfSample(trace, *function) : Place();
  return place.line != 0 ? place : Place();
}

std::optional<Suspect> compilationIn(const Analysis& analysis, std::initializer_list<Phase> phases, bool isOneOff) {
  const Evidence evidence(analysis, phases);
  Cases cases;
  std::map<ThreadId, Duration> byThread;
  for (const PathAccount::Entry* entry : evidence.path) {
    if (entry->use != Use::Driver && !(entry->isCompiling && (entry->isOwnTime() || entry->use == Use::Call))) continue;
    cases.add(*entry);
    byThread[entry->thread] += entry->time;
  }
  if (shareOf(cases.tally.total, isOneOff ? analysis.window().length() : evidence.length) < kLeastShareOfPath)
    return std::nullopt;
  const Trace& trace = evidence.trace;
  const ThreadId thread = std::ranges::max_element(byThread, {}, [](const auto& entry) { return entry.second; })->first;
  const Place place = sampledPlaceOf(trace, thread, cases);
  const auto cutter = std::make_shared<PieceCutter>(analysis);
  const auto timeIn = [](const Piece& piece) {
    return (piece.inDriverWork || piece.isCompiling) && piece.activity != Activity::Overhead ? piece.span.length() : 0;
  };
  return Suspect{
      cases.support({.rule = "compilation",
                     .thread = thread,
                     .subject = cases.example ? cases.exampleName(trace).full : "",
                     .title = fmt::format("{} loads or compiles code {}", subjectOf(trace, thread),
                                          isOneOff ? "outside the steady state" : "while it runs"),
                     .detail = fmt::format("That takes {} of the critical path{}.", formatDuration(cases.tally.total),
                                           place.line != 0 ? ", most of all" + place.phrase() : ""),
                     .advice = isOneOff ? "Build for this GPU, so that nothing is compiled at run time, and keep the "
                                          "compiler's cache. In a longer run this matters less."
                                        : adviceFor(Use::Driver),
                     .move = "load and compile code ahead of time",
                     .function = std::string(place.function),
                     .file = std::string(place.file),
                     .line = place.line,
                     .isOneOff = isOneOff}),
      Change{.effect =
                 [cutter, timeIn](const Node& node, Outlook) {
                   if (node.isWork()) return Effect();
                   if (node.role == Role::ModuleLoad) return Effect{.kept = 0};
                   return Effect{
                       .kept = 1 - cutter->shareOfCost(node, [&](const Piece& piece) { return timeIn(piece) > 0; })};
                 },
             .pauseSaved =
                 [cutter, timeIn](const Node& node, TimeRange part, Outlook) {
                   Duration time = 0;
                   cutter->cutPause(node, part, [&](const Piece& piece) { time += timeIn(piece); });
                   return time;
                 },
             .during = evidence.stretches},
      true};
}

}  // namespace

std::vector<Suspect> slowSteps(const Analysis& analysis) {
  const auto& steps = analysis.fact<Steps>();
  const auto& phases = analysis.fact<Phases>();
  const Duration loop = lengthOf(phases.during({Phase::Steady, Phase::SlowStep}, analysis.window()));
  const Stretches holes = phases.during({Phase::Unrecorded}, TimeRange::all());
  const Duration least = scaled(loop, kLeastShareOfLoop);
  std::map<std::tuple<Step::Pace, Use, ThreadId>, SlowGroup> groups;
  for (const auto& [number, cause] : analysis.fact<StepCauses>()) {
    const auto [span, pace] = steps.all[number];
    const Duration excess = std::min(span.length() - steps.usual - StretchCursor(holes).timeIn(span),
                                     span.clippedTo(analysis.window()).length());
    if (excess <= 0 || cause.main.use == Use::Profiler) continue;
    const bool isWarmUp = pace == Step::Pace::WarmUp;
    SlowGroup& group =
        groups[{pace, isWarmUp ? Use::Unknown : cause.main.use, isWarmUp ? ThreadId::None : cause.main.thread}];
    if (group.steps.empty() || span.length() > steps.all[group.worst].span.length()) group.worst = number;
    group.steps.push_back(number);
    group.excess += excess;
    extend(group.spans, span);
  }
  std::vector<Suspect> suspects;
  for (const auto& [key, group] : groups) {
    if (group.excess >= least)
      suspects.push_back(describeSlowSteps(analysis, group, std::get<0>(key) == Step::Pace::WarmUp));
  }
  return suspects;
}

std::vector<Suspect> compilation(const Analysis& analysis) {
  std::vector<Suspect> suspects;
  if (auto found = compilationIn(analysis, {Phase::Steady}, false)) suspects.push_back(std::move(*found));
  if (auto found = compilationIn(analysis, {Phase::Preparing, Phase::WarmUp, Phase::Aside}, true))
    suspects.push_back(std::move(*found));
  return suspects;
}

}  // namespace kernlane::rules
