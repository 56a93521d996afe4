// Rules about threads' time outside CUDA: cpu-bound-thread and blocked-thread.

#include <absl/strings/strip.h>
#include <fmt/ranges.h>

#include "model/analysis/answers/taking_turns.h"
#include "model/analysis/answers/wait_chain.h"
#include "model/analysis/rules/own_time.h"
#include "model/analysis/threads/pools.h"
#include "model/records/frameworks.h"
#include "model/records/units.h"
#include "model/trace/wakers.h"

namespace kernlane::rules {
namespace {

using Entry = PathAccount::Entry;

/// A worker with so many times the work of the others in its pool is out of balance with them.
constexpr double kImbalance = 2;
/// A pool takes turns if, for this share of the time at fault, the member at work keeps another waiting.
constexpr double kShareInTheWay = 0.5;
constexpr std::size_t kMostPlacesNamed = 3;

enum class Fault : std::uint8_t { Works, IsBlocked, LacksACore };

Fault faultOf(const Trace& trace, const Entry& entry) {
  if (entry.use != Use::Blocked) return Fault::Works;
  const bool isRunnable = entry.obstacle && trace.catalog.descriptors[*entry.obstacle].kind == EventKind::Runnable;
  return isRunnable ? Fault::LacksACore : Fault::IsBlocked;
}

/// One kind of time that one thread, or one pool, has on the critical path.
class Culprit {
 public:
  Culprit(const Evidence& evidence, const OwnTime& time)
      : evidence_(evidence),
        trace_(evidence.trace),
        thread_(time.largest(&Entry::thread).first),
        pool_(evidence.analysis.fact<Pools>().of(thread_)),
        range_(time.mostly(&Entry::name, NameId::None)),
        time_(time.where([&](const Entry& entry) { return range_ == NameId::None || entry.name == range_; })),
        where_(range_ == NameId::None ? "" : fmt::format(" in '{}'", trace_.names[range_].full)) {}

  Suspect working() {
    const std::optional<double> fairShare = fairShareOfWork();
    if (fairShare) {
      pool_ = {thread_};
      time_ = time_.where([this](const Entry& entry) { return entry.thread == thread_; });
    }
    Finding finding = begin("cpu-bound-thread");
    finding.advice =
        "Make this work faster, spread it over more threads, move it to the GPU, or do it while the GPU is busy.";
    const std::optional<DescriptorId> function = time_.hottestFunction();
    const bool hasLine = function && placeOfSample(trace_, *function).line != 0;
    const StackId owners = hasLine ? StackId::None : ownersStackAt(evidence_.analysis, thread_, finding.evidence.begin);
    if (owners != StackId::None) {
      locate(placeOf(trace_, owners), finding);
      finding.title += ", working for " + finding.function;
      if (finding.subject.empty()) finding.subject = finding.function;
    } else if (function) {
      locate(placeOfSample(trace_, *function), finding);
      finding.title += ", running " + finding.function;
      if (finding.subject.empty()) finding.subject = finding.function;
    } else if (range_ == NameId::None) {
      finding.advice += " NVTX ranges around its parts, or --cpu-sampling, would show which one it is.";
    }
    const bool isKnown = time_.mostly(&Entry::use, Use::OwnWork) == Use::OwnWork;
    finding.detail =
        spending(isKnown ? "on its own CPU work" : "outside CUDA (this file cannot tell work from sleep)",
                 finding.function.empty()
                     ? ""
                     : (owners != StackId::None ? ", which is asked of it" : ", most of all") + placeOf(finding));
    finding.move = fmt::format("shorten or overlap what {} does{}", label(),
                               !where_.empty()            ? where_
                               : finding.function.empty() ? " between its calls"
                                                          : placeOf(finding));
    const auto isWork = [](const Piece& piece) { return piece.activity != Activity::Blocked; };
    Suspect suspect{finding, without(isWork, 1 - fairShare.value_or(0)), true};
    if (fairShare) {
      suspect.finding.detail += fmt::format(
          " It has {:.1f} times the work of the others in its pool, and the saving is for making it as quick as they "
          "are.",
          1 / *fairShare);
      suspect.finding.advice = "Share the work out evenly, or hand it out in small pieces as workers come free.";
      suspect.finding.move = fmt::format("even out the work of {}{}", label(), placeOf(finding));
      return suspect;
    }
    if (noteTakingTurns(suspect.finding)) return suspect;
    if (pool_.size() > 1 && !spansRanks() && evidence_.lives[pool_[0]].span.shows(evidence_.lives[pool_[1]].span)) {
      suspect.withTwiceTheWorkers = without(isWork, 0.5);
    } else if (finding.detail.find(", held by ") != std::string::npos) {
      suspect.finding.advice = "Do this work without holding the lock, or do less of it.";
    }
    return suspect;
  }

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
      finding.advice = "Do this less often, on another thread, or ahead of time, so that the rest goes on meanwhile.";
      if (object == StringId::Empty && time_.cases().tally.count > 1)
        finding.advice += " If it is only polling, the time goes to what it polls for.";
      finding.move = fmt::format("stop {} being {}", label(), how);
      if (finding.subject.empty())
        finding.subject = object != StringId::Empty ? trace_.catalog.strings[object] : trace_.name(*obstacle).full;
    } else if (range_ == NameId::None) {
      finding.advice += " NVTX ranges around its parts would show which one it is.";
    }
    const std::string parts = isKnown ? describeParts() : "";
    finding.detail = parts.empty() ? spending(how, finding.function.empty() ? "" : "," + placeOf(finding))
                                   : spending("blocked", ": " + parts);
    noteTakingTurns(finding);
    Change fix = without([=](const Piece& piece) {
      return piece.activity == Activity::Blocked && !piece.isRunnable && isOnIt(piece.obstacle);
    });
    if (!trace_.catalog.processes[trace_.catalog.threads[thread_].process].waitsRecorded)
      addPossibleWakers(fix.threads);
    return {finding, std::move(fix), true};
  }

  Suspect lackingACore() {
    const Wakers wakers(trace_);
    const auto& pools = evidence_.analysis.fact<Pools>();
    const auto descriptorOf = [&](const Entry& entry) -> const Descriptor& {
      return trace_.catalog.descriptors[*entry.obstacle];
    };
    const ThreadId rival = time_.mostly(
        [&](const Entry& entry) {
          const ThreadId other = wakers.threadWith(descriptorOf(entry).otherTid, entry.thread);
          return other != ThreadId::None ? pools.of(other).front() : other;
        },
        ThreadId::None);
    const StringId quota =
        time_.mostly([&](const Entry& entry) { return descriptorOf(entry).detail; }, StringId::Empty);

    Finding finding = begin("blocked-thread");
    const std::string cause = rival != ThreadId::None ? (pools.spansRanks(rival) ? "other ranks" : pools.labelOf(rival))
                              : quota != StringId::Empty ? trace_.catalog.strings[quota]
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
    finding.detail =
        spending("ready to run, but without a core", fmt::format(", because of {}{}", cause, placeOf(finding)));
    Change fix = without([](const Piece& piece) { return piece.isRunnable; });
    fix.effect = [cutter = PieceCutter(evidence_.analysis)](const Node& node, Outlook) mutable {
      if (node.isWork()) return Effect();
      return Effect{.kept = 1 - cutter.shareOfCost(node, [](const Piece& piece) { return piece.isRunnable; })};
    };
    return {finding, std::move(fix), true};
  }

 private:
  bool spansRanks() const { return evidence_.analysis.fact<Pools>().spansRanks(thread_); }

  std::string label() const {
    const bool isOneRanks = spansRanks() && time_.mostly(&Entry::thread, ThreadId::None) != ThreadId::None;
    return pool_.size() > 1 && !isOneRanks ? evidence_.analysis.fact<Pools>().labelOf(thread_)
                                           : labelOf(trace_, thread_);
  }

  Finding begin(const char* rule) const {
    const bool isAtExit = time_.mostly(&Entry::phase, Phase::Aside) == Phase::Exit;
    return time_.cases().support(
        {.rule = rule,
         .thread = thread_,
         .subject = range_ == NameId::None ? "" : trace_.names[range_].full,
         .title = capitalised(isAtExit ? fmt::format("{} goes on after the GPU is done{}", label(), where_)
                                       : fmt::format("{} holds {} back{}", label(),
                                                     trace_.gpus.empty() ? "the run" : "the GPU", where_))});
  }

  std::string spending(std::string_view how, std::string_view rest) const {
    const bool isRank = spansRanks() && trace_.isMain(thread_);
    const std::string chain = isRank ? "" : describeChainTo(evidence_.analysis, thread_, label());
    return capitalised(fmt::format("{} spends {} of the critical path {}{}{}.{}",
                                   chain.empty() ? label() : chain + ", which",
                                   formatDuration(time_.cases().tally.total), how, where_, rest,
                                   spansRanks() ? " The saving is for the same fix in every rank." : ""));
  }

  /// Blocked time by call and place, or nothing if one has nearly all of it.
  std::string describeParts() const {
    std::map<std::string, Duration> times;
    for (const Entry* entry : time_.entries) {
      const Place place =
          entry->obstacle ? placeOf(trace_, trace_.catalog.descriptors[*entry->obstacle].stack) : Place();
      std::string how = describeObstacle(trace_, entry->obstacle);
      how = how == "blocked" ? "in no call that is recorded" : std::string(absl::StripPrefix(how, "blocked "));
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

  /// More workers are no use to a pool whose members wait for one another. Returns whether they do.
  bool noteTakingTurns(Finding& finding) const {
    if (pool_.size() < 2 || spansRanks()) return false;
    const Turns turns = turnsOf(evidence_.analysis, pool_);
    if (shareOf(turns.inTheWay, finding.cost) < kShareInTheWay) return false;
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

  /// If the thread has far more work than the others in its pool, their mean as a share of its own.
  std::optional<double> fairShareOfWork() const {
    const auto workOf = [&](ThreadId id) {
      const Lane* samples = trace_.laneOf(TrackKind::Hotspots, id);
      Duration work = 0;
      for (const TimeRange stretch : evidence_.stretches) work += samples != nullptr ? samples->busyTime(stretch) : 0;
      return work;
    };
    // Ranks spin while they wait, and late-rank is there to compare them.
    if (spansRanks()) return std::nullopt;
    const Duration own = workOf(thread_);
    Tally others;
    // A helper may share the workers' name, so those that do the same work are asked first.
    const auto hottestOf = [this](ThreadId id) { return hottestFunction(trace_, id, evidence_.analysis.window()); };
    std::vector<ThreadId> alike;
    std::ranges::copy_if(pool_, std::back_inserter(alike),
                         [&, function = hottestOf(thread_)](ThreadId id) { return hottestOf(id) == function; });
    for (const ThreadId id : alike.size() > 1 ? alike : pool_) {
      if (const Duration work = workOf(id); id != thread_ && shareOf(work, own) >= kLeastShareOfWorker)
        others.add(work);
    }
    const double share = shareOf(others.total, others.count * own);
    return others.count > 0 && share * kImbalance <= 1 ? std::optional(share) : std::nullopt;
  }

  template <class Wanted>
  Change without(Wanted wanted, double share = 1) const {
    const Analysis& analysis = evidence_.analysis;
    const bool sparesBrief = isLaunchBound(evidence_, evidence_.lives[thread_].owner);
    const Stretches startUp = analysis.fact<Phases>().during({Phase::Starting, Phase::Preparing}, TimeRange::all());
    const Time from = startUp.empty() ? kNoTime : startUp.back().end;
    return removing(
        analysis, pool_,
        [wanted, sparesBrief, from, pool = pool_, range = range_, brief = BriefPauses(analysis)](const Node& node,
                                                                                                 const Piece& piece) {
          if (!std::ranges::binary_search(pool, node.thread)) return true;
          return wanted(piece) && (range == NameId::None || piece.range == range) &&
                 !(sparesBrief && !piece.isRunnable && brief.comesBefore(node)) && piece.span.end > from;
        },
        share);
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

  const Evidence& evidence_;
  const Trace& trace_;
  ThreadId thread_;  ///< Of the pool, the one with most of the time.
  std::vector<ThreadId> pool_;
  NameId range_;
  OwnTime time_;
  std::string where_;
};

}  // namespace

std::vector<Suspect> slowThreads(const Evidence& evidence) {
  const auto& pools = evidence.analysis.fact<Pools>();
  std::map<std::pair<ThreadId, Fault>, OwnTime> times;
  std::map<ThreadId, bool> launchBound;
  for (const Entry* entry : evidence.path) {
    // Before the first kernel, a thread's time is start-up, which has a rule of its own.
    if (!entry->isOwnTime() || entry->isCompiling || isOneOf(entry->phase, {Phase::Starting, Phase::Preparing}))
      continue;
    const auto [known, added] = launchBound.try_emplace(entry->thread);
    if (added) known->second = isLaunchBound(evidence, evidence.lives[entry->thread].owner);
    if (!entry->isBrief || !known->second)
      times[{pools.of(entry->thread).front(), faultOf(evidence.trace, *entry)}].entries.push_back(entry);
  }
  std::vector<Suspect> suspects;
  for (const auto& [key, time] : times) {
    if (shareOf(time.cases().tally.total, evidence.length) < kLeastShareOfPath) continue;
    Culprit culprit(evidence, time);
    suspects.push_back(key.second == Fault::Works       ? culprit.working()
                       : key.second == Fault::IsBlocked ? culprit.blocked()
                                                        : culprit.lackingACore());
  }
  return suspects;
}

}  // namespace kernlane::rules
