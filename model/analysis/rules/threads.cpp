// Rules about time on the CPU: cpu-bound-thread, blocked-thread, host-function and startup-cost.

#include <fmt/format.h>

#include "model/analysis/rules/rule.h"
#include "model/analysis/threads/pieces.h"
#include "model/records/units.h"

namespace kernlane::rules {
namespace {

/// Every program prepares something, so this must be more than usual.
constexpr double kLeastShareForStartUp = 0.10;

using Entry = PathAccount::Entry;

/// A thread's own time on the critical path.
struct OwnTime {
  std::vector<const Entry*> entries;

  /// Within one range or, for None, in all.
  Cases within(NameId range = NameId::None) const {
    Cases cases;
    for (const Entry* entry : entries) {
      if (range == NameId::None || entry->name == range) cases.add(*entry);
    }
    return cases;
  }
  /// The value that holds most of it, if one does.
  template <class Value>
  Value mostly(Value PathAccount::Key::* member, Value otherwise) const {
    std::map<Value, Duration> times;
    for (const Entry* entry : entries) times[entry->*member] += entry->time;
    const auto largest = std::ranges::max_element(times, {}, [](const auto& entry) { return entry.second; });
    return largest->second >= within().tally.total / 2 ? largest->first : otherwise;
  }
  std::optional<DescriptorId> hottestFunction(NameId range) const {
    std::optional<FunctionTally> all;
    for (const Entry* entry : entries) {
      if (!entry->functions || (range != NameId::None && entry->name != range)) continue;
      all ? all->add(*entry->functions) : void(all = entry->functions);
    }
    return all ? all->hottest() : std::nullopt;
  }
};

/// A change that takes away the pieces of a thread's own time that are `wanted`.
template <class Wanted>
Change removing(const Analysis& analysis, ThreadId thread, Wanted wanted) {
  return {.pauseSaved =
              [cutter = PieceCutter(analysis), wanted](const Node& node, TimeRange part, Outlook) mutable {
                Duration saved = 0;
                cutter.cutPause(node, part, [&](const Piece& piece) {
                  saved += piece.isOwnTime() && !piece.isCompiling && wanted(node, piece) ? piece.span.length() : 0;
                });
                return saved;
              },
          .threads = {thread}};
}

/// To end a wait whose waker is not recorded, whichever it is of the threads that never call CUDA must be faster too.
std::vector<ThreadId> possibleWakers(const Evidence& evidence, ThreadId thread) {
  const auto& threads = evidence.trace.catalog.threads;
  std::vector<ThreadId> found;
  for (const ThreadId id : threads.ids()) {
    if (id != thread && threads[id].process == threads[thread].process && evidence.lives[id].calls == nullptr)
      found.push_back(id);
  }
  return found;
}

Suspect describeSlowThread(const Evidence& evidence, ThreadId thread, bool blocked, const OwnTime& time) {
  const Trace& trace = evidence.trace;
  const NameId range = time.mostly(&Entry::name, NameId::None);
  const NameId systemCall = time.mostly(&Entry::systemCall, NameId::None);
  const Cases blamed = time.within(range);
  const std::string name = subjectOf(trace, thread);
  const std::string subject = range == NameId::None ? "" : trace.names[range].full;
  const std::string where = range == NameId::None ? "" : fmt::format(" in '{}'", subject);
  const bool isAtExit = time.mostly(&Entry::phase, Phase::Aside) == Phase::Exit;
  const std::string how = systemCall != NameId::None ? "blocked in " + trace.names[systemCall].full
                          : blocked                  ? "not running (a lock, a sleep, I/O or no free core)"
                          : time.mostly(&Entry::use, Use::OwnWork) == Use::OwnWork
                              ? "on its own CPU work"
                              : "outside CUDA (this file cannot tell work from sleep)";
  Finding finding = blamed.support(
      trace,
      {.rule = blocked ? "blocked-thread" : "cpu-bound-thread",
       .thread = thread,
       .subject = subject,
       .title = isAtExit ? fmt::format("{} goes on after the GPU is done{}", name, where)
                         : fmt::format("{} holds {} back{}", name, trace.gpus.empty() ? "the run" : "the GPU", where),
       .detail =
           fmt::format("{} spends {} of the critical path {}{}.", name, formatDuration(blamed.tally.total), how, where),
       .advice = blocked ? "Find what it waits for, and have that ready sooner: prefetch input, shorten the "
                           "lock, or drop the sleep."
                         : "Make this work faster, spread it over more threads, move it to the GPU, or do "
                           "it while the GPU is busy.",
       .move = fmt::format(fmt::runtime(blocked ? "end the waiting of {}{}" : "shorten or overlap what {} does{}"),
                           labelOf(trace, thread), where.empty() && !blocked ? " between its calls" : where)});
  if (const std::optional<DescriptorId> function = time.hottestFunction(range)) {
    locate(trace, *function, finding);
    finding.title += fmt::format(", running {}", finding.function);
    finding.detail += fmt::format(" Its hottest function there is {}.", finding.function);
    if (subject.empty()) finding.subject = finding.function;
  } else if (range == NameId::None) {
    finding.advice += blocked ? " NVTX ranges around its parts would show which one it is."
                              : " NVTX ranges around its parts, or --cpu-sampling, would show which one it is.";
  }
  const bool sparesBrief = isLaunchBound(evidence, evidence.lives[thread].owner);
  const Stretches startUp =
      evidence.analysis.fact<Phases>().during({Phase::Starting, Phase::Preparing}, TimeRange::all());
  const Time from = startUp.empty() ? kNoTime : startUp.back().end;
  const auto wanted = [=, brief = BriefPauses(evidence.analysis)](const Node& node, const Piece& piece) {
    if (node.thread != thread) return true;
    return (piece.activity == Activity::Blocked) == blocked && (range == NameId::None || piece.range == range) &&
           !(sparesBrief && brief.comesBefore(node)) && piece.span.end > from;
  };
  Change fix = removing(evidence.analysis, thread, wanted);
  if (blocked) std::ranges::copy(possibleWakers(evidence, thread), std::back_inserter(fix.threads));
  return {finding, std::move(fix), true};
}

}  // namespace

std::vector<Suspect> slowThreads(const Evidence& evidence) {
  std::map<std::pair<ThreadId, bool>, OwnTime> times;
  std::map<ThreadId, bool> launchBound;
  for (const Entry* entry : evidence.path) {
    // Before the first kernel, a thread's time is start-up, which has a rule of its own.
    if (!entry->isOwnTime() || entry->isCompiling || entry->phase <= Phase::Preparing) continue;
    const auto [known, added] = launchBound.try_emplace(entry->thread);
    if (added) known->second = isLaunchBound(evidence, evidence.lives[entry->thread].owner);
    if (!entry->isBrief || !known->second) times[{entry->thread, entry->use == Use::Blocked}].entries.push_back(entry);
  }
  std::vector<Suspect> suspects;
  for (const auto& [key, time] : times) {
    if (shareOf(time.within().tally.total, evidence.length) >= kLeastShareOfPath)
      suspects.push_back(describeSlowThread(evidence, key.first, key.second, time));
  }
  return suspects;
}

std::vector<Suspect> hostFunctions(const Evidence& evidence) {
  std::map<ThreadId, Cases> byThread;
  for (const Entry* entry : evidence.path) {
    if (entry->use == Use::HostFunction) byThread[entry->thread].add(*entry);
  }
  std::vector<Suspect> suspects;
  for (const auto& [thread, cases] : byThread) {
    if (shareOf(cases.tally.total, evidence.length) < kLeastShareOfPath) continue;
    suspects.push_back(
        {cases.support(
             evidence.trace,
             {.rule = "host-function",
              .thread = thread,
              .title = fmt::format("Host functions of {} hold their stream", labelOf(evidence.trace, thread)),
              .detail = fmt::format("They take {} of the critical path, and nothing in their stream runs meanwhile.",
                                    formatDuration(cases.tally.total)),
              .advice = "Let the function only signal a thread of your own, or run it in a second stream that "
                        "waits for an event.",
              .move = "take the work out of the host functions"}),
         Change{.effect =
                    [](const Node& node, Outlook) {
                      if (!node.waitsForHostFunction()) return Effect();
                      return node.isWork() ? Effect{.saved = node.start - node.ready} : Effect{.kept = 0};
                    },
                .threads = only(thread)},
         true});
  }
  return suspects;
}

std::vector<Suspect> startUpCost(const Analysis& analysis) {
  const Evidence evidence(analysis, {Phase::Preparing});
  const Trace& trace = evidence.trace;
  std::map<ThreadId, OwnTime> times;
  for (const Entry* entry : evidence.path) {
    if (entry->isOwnTime() && !entry->isCompiling) times[entry->thread].entries.push_back(entry);
  }
  std::vector<Suspect> suspects;
  for (const auto& [thread, time] : times) {
    const Cases all = time.within();
    if (shareOf(all.tally.total, analysis.window().length()) < kLeastShareForStartUp) continue;
    const NameId range = time.mostly(&Entry::name, NameId::None);
    Change fix = removing(analysis, thread, [](const Node&, const Piece&) { return true; });
    fix.during = evidence.stretches;
    suspects.push_back(
        {all.support(
             trace,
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
