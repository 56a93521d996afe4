// Sorts threads' time outside CUDA by whose and what kind it is; and the rule blocked-thread.

#include <fmt/ranges.h>

#include "model/analysis/rules/culprit.h"
#include "model/analysis/threads/pools.h"
#include "model/records/units.h"
#include "model/trace/wakers.h"

namespace kernlane::rules {
namespace {

using Entry = PathAccount::Entry;

enum class Fault : std::uint8_t { Works, IsBlocked, LacksACore };

Fault faultOf(const Trace& trace, const Entry& entry) {
  if (entry.use != Use::Blocked) return Fault::Works;
  const bool isRunnable = entry.obstacle && trace.catalog.descriptors[*entry.obstacle].kind == EventKind::Runnable;
  return isRunnable ? Fault::LacksACore : Fault::IsBlocked;
}

class Waiter : Culprit {
 public:
  Waiter(const Evidence& evidence, const OwnTime& time) : Culprit(evidence, time) {}

  Suspect blocked() {
    const auto objectOf = [&trace = trace_](std::optional<DescriptorId> obstacle) {
      return obstacle ? trace.catalog.descriptors[*obstacle].detail : StringId::Empty;
    };
    const StringId object = time_.mostly([&](const Entry& entry) { return objectOf(entry.obstacle); }, StringId::Empty);
    const auto isOnIt = [=](std::optional<DescriptorId> obstacle) {
      return object == StringId::Empty || objectOf(obstacle) == object;
    };
    time_ = time_.where([&](const Entry& entry) { return isOnIt(entry.obstacle); });
    const std::optional<DescriptorId> obstacle = time_.largest(&Entry::obstacle).first;
    const bool isKnown = obstacle && trace_.catalog.descriptors[*obstacle].kind != EventKind::Asleep;

    Finding finding = begin("blocked-thread");
    finding.advice =
        "Find what it waits for, and have that ready sooner: prefetch input, shorten the lock, or drop the sleep.";
    finding.move = fmt::format("end the waiting of {}{}", label(), where_);
    std::string how =
        obstacle ? "off its core, in no call that is recorded" : "not running (a lock, a sleep, I/O or no free core)";
    if (isKnown) {
      locate(placeOf(trace_, trace_.catalog.descriptors[*obstacle].stack), finding);
      how = describeObstacle(trace_, obstacle);
      finding.title += ", " + how;
      const bool spins = trace_.catalog.descriptors[*obstacle].kind == EventKind::Spin;
      finding.advice = spins ? adviceOnSpinning() : adviceOnBlocking(object);
      finding.move = fmt::format("stop {} {}{}{}", label(), spins ? "" : "being ", how,
                                 finding.line != 0 ? "," + placeOf(finding) : "");
      if (finding.subject.empty())
        finding.subject = object != StringId::Empty ? trace_.catalog.strings[object] : trace_.name(*obstacle).full;
    } else if (range_ == NameId::None) {
      finding.advice += " NVTX ranges around its parts would show which one it is.";
    }
    const std::string parts = isKnown ? describeParts() : "";
    finding.detail = parts.empty() ? spending(finding, how, finding.function.empty() ? "" : "," + placeOf(finding))
                                   : spending(finding, "blocked", ": " + parts);
    noteTakingTurns(finding);
    Change fix = without([=](const Piece& piece) {
      return piece.activity == Activity::Blocked && !piece.isRunnable && isOnIt(piece.obstacle);
    });
    if (!trace_.catalog.processes[trace_.catalog.threads[thread_].process].waitsRecorded)
      addPossibleWakers(fix.threads);
    return {
        .finding = finding, .fix = std::move(fix), .claimsToHoldBack = true, .inSlowSteps = excessOfSlowSteps(finding)};
  }

  Suspect lackingACore() {
    const Wakers wakers(trace_);
    const auto& pools = evidence_.analysis.fact<Pools>();
    const auto descriptorOf = [&](const Entry& entry) -> const Descriptor& {
      return trace_.catalog.descriptors[*entry.obstacle];
    };
    const auto rivalOf = [&](const Entry& entry) {
      const ThreadId other = wakers.threadWith(descriptorOf(entry).otherTid, entry.thread, kTimeLimit);
      return other != ThreadId::None ? pools.of(other).front() : other;
    };
    const ThreadId rival = time_.mostly(rivalOf, ThreadId::None);
    const bool areOwn = time_.mostly([&](const Entry& entry) { return rivalOf(entry) != ThreadId::None; }, false);
    const StringId quota =
        time_.mostly([&](const Entry& entry) { return descriptorOf(entry).detail; }, StringId::Empty);

    Finding finding = begin("blocked-thread");
    const std::string cause = rival != ThreadId::None ? (pools.spansRanks(rival) ? "other ranks" : pools.labelOf(rival))
                              : quota != StringId::Empty ? trace_.catalog.strings[quota]
                              : areOwn                   ? "the job's other threads"
                                                         : "other programs";
    finding.title = fmt::format("{} is kept from running by {}", capitalised(label()), cause);
    finding.subject = cause;
    finding.advice = quota != StringId::Empty
                         ? "Raise the container's CPU limit, or run fewer threads within it."
                         : "Give the job more cores, check what its threads are pinned to, or run fewer of them.";
    finding.move = fmt::format("give {} a core of its own", label());
    if (rival != ThreadId::None && !pools.spansRanks(rival)) {
      FunctionTally tally(trace_, finding.thread = rival);
      tally.add(evidence_.analysis.window());
      if (const std::optional<DescriptorId> function = tally.hottest())
        locate(placeOfSample(trace_, *function), finding);
    }
    finding.detail = spending(finding, "ready to run, but without a core",
                              fmt::format(", because of {}{}", cause, placeOf(finding)));
    Change fix = without([](const Piece& piece) { return piece.isRunnable; });
    fix.effect = [cutter = PieceCutter(evidence_.analysis)](const Node& node, Outlook) mutable {
      if (node.isWork()) return Effect();
      return Effect{.kept = 1 - cutter.shareOfCost(node, [](const Piece& piece) { return piece.isRunnable; })};
    };
    return {finding, std::move(fix), true};
  }

 private:
  std::string adviceOnSpinning() const {
    return evidence_.lives[thread_].isInTeam
               ? "No other thread is seen at work for it. An OpenMP team does this when its regions are too brief for "
                 "so many threads, or when it has more threads than free cores: lower OMP_NUM_THREADS."
               : "No other thread is seen at work for it. Find what it spins for, and have that ready sooner.";
  }

  std::string adviceOnBlocking(StringId object) const {
    const bool mayPoll = object == StringId::Empty && time_.cases().tally.count > 1;
    return fmt::format("Do this less often, on another thread, or ahead of time, so that the rest goes on meanwhile.{}",
                       mayPoll ? " If it is only polling, the time goes to what it polls for." : "");
  }

  /// Blocked time by call and place, or nothing if one has nearly all of it.
  std::string describeParts() const {
    std::map<std::string, Duration> times;
    for (const Entry* entry : time_.entries) {
      const Place place =
          entry->obstacle ? placeOf(trace_, trace_.catalog.descriptors[*entry->obstacle].stack) : Place();
      const EventKind kind = entry->obstacle ? trace_.catalog.descriptors[*entry->obstacle].kind : EventKind::Asleep;
      const std::string how = kind == EventKind::SystemCall ? describeWait(trace_, *entry->obstacle)
                              : kind == EventKind::Spin     ? "spinning"
                                                            : "in no call that is recorded";
      times[" " + how + (place.function.empty() ? "" : "," + place.phrase())] += entry->time;
    }
    std::vector<std::pair<std::string, Duration>> ranked(times.begin(), times.end());
    std::ranges::stable_sort(ranked, std::greater(), [](const auto& part) { return part.second; });
    const Duration all = time_.cases().tally.total;
    if (shareOf(ranked.front().second, all) >= 1 - kLeastShareOfPath) return {};
    std::vector<std::string> parts;
    Duration rest = all;
    for (const auto& [text, time] : std::views::take(ranked, kMostPlacesNamed)) {
      if (!parts.empty() && shareOf(time, all) < kLeastShareOfPath) break;
      parts.push_back(formatDuration(time) + text);
      rest -= time;
    }
    if (shareOf(rest, all) >= kLeastShareOfPath) parts.push_back(formatDuration(rest) + " elsewhere");
    return fmt::to_string(fmt::join(parts, "; "));
  }

  /// To end a wait whose waker is not recorded, whichever it is of the threads that never call CUDA must be faster too.
  void addPossibleWakers(std::vector<ThreadId>& found) const {
    const auto& threads = trace_.catalog.threads;
    for (const ThreadId id : threads.ids()) {
      if (!std::ranges::binary_search(pool_, id) && threads[id].process == threads[thread_].process &&
          evidence_.lives[id].calls == nullptr)
        found.push_back(id);
    }
  }
};

}  // namespace

std::vector<Suspect> slowThreads(const Evidence& evidence) {
  const auto& pools = evidence.analysis.fact<Pools>();
  std::map<std::tuple<ThreadId, Fault, bool>, OwnTime> times;
  std::map<ThreadId, bool> launchBound;
  for (const Entry* entry : evidence.path) {
    // Before the first kernel, a thread's time is start-up, which has a rule of its own.
    if (!entry->isOwnTime() || entry->isCompiling || isOneOf(entry->phase, {Phase::Starting, Phase::Preparing}))
      continue;
    const auto [known, added] = launchBound.try_emplace(entry->thread);
    if (added) known->second = isLaunchBound(evidence, evidence.lives[entry->thread].owner);
    if (!entry->isBrief || !known->second)
      times[{pools.of(entry->thread).front(), faultOf(evidence.trace, *entry), entry->phase == Phase::Exit}]
          .entries.push_back(entry);
  }
  std::vector<Suspect> suspects;
  std::vector<OwnTime> working;
  for (const auto& [key, time] : times) {
    if (shareOf(time.cases().tally.total, evidence.length) < kLeastShareOfPath) continue;
    const Fault fault = std::get<Fault>(key);
    if (fault == Fault::Works) {
      working.push_back(time);
    } else {
      Waiter waiter(evidence, time);
      suspects.push_back(fault == Fault::IsBlocked ? waiter.blocked() : waiter.lackingACore());
    }
  }
  std::ranges::move(workAtFault(evidence, working), std::back_inserter(suspects));
  return suspects;
}

}  // namespace kernlane::rules
