// The rule late-rank.

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <memory>

#include "model/analysis/ranks/excess.h"
#include "model/analysis/ranks/exchanges.h"
#include "model/analysis/ranks/lateness.h"
#include "model/analysis/rules/own_time.h"

namespace kernlane::rules {
namespace {

/// Two ranks that take turns are each late for half of the stalls. One that is late for more is always the one.
constexpr double kLeastShareOfOneRank = 0.6;
/// A rank that is late for this much of the time that the latest is would take its place.
constexpr double kLeastShareOfLatest = 0.5;
/// What explains less of the lateness is not its cause.
constexpr double kLeastShareExplained = 0.3;
/// Being last to this share of the collectives is being last to all, but for noise.
constexpr double kNearlyAllOfTheWait = 0.9;
constexpr double kShareStalledIfSerial = 0.95;

Stretches within(const Stretches& all, const Stretches& wanted) {
  Stretches parts;
  StretchCursor cursor(wanted);
  for (const TimeRange span : all) cursor.forEach(span, [&](TimeRange part) { parts.push_back(part); });
  return parts;
}

class LateRanks {
 public:
  explicit LateRanks(const Analysis& analysis)
      : evidence_(analysis, {Phase::Steady, Phase::SlowStep}),
        trace_(analysis.trace()),
        exchanges_(analysis.fact<Exchanges>()),
        stalls_(within(analysis.fact<Lateness>().stalls, evidence_.stretches)) {}

  std::vector<Suspect> find() {
    if (shareOf(lengthOf(stalls_), evidence_.length) < kLeastShareOfPath) return {};
    for (const Lateness::Rank& rank : evidence_.analysis.fact<Lateness>().ranks) {
      Stretches late = within(rank.late, evidence_.stretches);
      const Duration time = lengthOf(late);
      ranks_.push_back({rank.process, std::move(late), time});
    }
    std::ranges::stable_sort(ranks_, std::greater(), &Rank::time);
    takeTurns_ = shareOf(ranks_.front().time, lengthOf(stalls_)) < kLeastShareOfOneRank;
    for (const Rank& rank : ranks_) {
      const bool isLate = takeTurns_ ? rank.time > 0 : shareOf(rank.time, ranks_.front().time) >= kLeastShareOfLatest;
      if (isLate) late_.push_back(rank.process);
      if (!isLate || takeTurns_) others_.push_back(rank.process);
    }
    if (late_.empty()) return {};
    Suspect suspect{describe(), onTime(), true};
    suspect.fix->during = evidence_.stretches;
    suspect.fix->isForSteadyState = true;
    return {std::move(suspect)};
  }

 private:
  struct Rank {
    ProcessId process;
    Stretches late;
    Duration time;
  };

  /// The exchanges at which others wait for the late ranks.
  struct Occasions {
    std::string name;  ///< Of the kind with most waiting.
    std::int64_t all = 0;
    std::int64_t late = 0;
    Cases cases;
  };

  Occasions occasions() const {
    std::map<std::string_view, Occasions> byName;
    StretchCursor during(evidence_.stretches);
    for (const Match& match : exchanges_.matches) {
      const auto lengthOfWait = [&](std::uint32_t i) { return exchanges_.waitOf(i).length(); };
      const std::uint32_t first =
          std::ranges::max(std::views::iota(match.first, match.first + match.count), {}, lengthOfWait);
      const Part& waiter = exchanges_.parts[first];
      if (match.count == 1 || !waiter.ends || !during.touches(waiter.ending)) continue;
      Occasions& own = byName[waiter.isMessage() ? "" : nameOf(trace_, waiter)];
      ++own.all;
      if (lengthOfWait(first) == 0) continue;
      const ProcessId last = exchanges_.parts[exchanges_.outcomes[first].awaited].process;
      if (!takeTurns_ && last != late_.front()) continue;
      ++own.late;
      own.cases.add(exchanges_.waitOf(first), waiter.ends, lengthOfWait(first));
    }
    const auto most =
        std::ranges::max_element(byName, {}, [](const auto& entry) { return entry.second.cases.tally.total; });
    if (most == byName.end()) return {};
    most->second.name = most->first;
    return most->second;
  }

  std::string titleFor(const Occasions& at) const {
    if (takeTurns_) return "A different rank is late from one step to the next";
    const std::string who = capitalised(rankLabel(trace_, late_.front()));
    if (at.name.empty() || at.late == 0) return who + " keeps the others waiting for its messages";
    if (at.all == 1) return fmt::format("{} is late to {}", who, at.name);
    if (shareOf(at.late, at.all) >= kNearlyAllOfTheWait)
      return fmt::format("{} is late to {}every {}", who, at.late < at.all ? "nearly " : "", at.name);
    return fmt::format("{} is late to {} {} times in {}", who, at.name, formatCount(at.late), formatCount(at.all));
  }

  /// How long after the median rank the latest one's trace begins, if that falls in a stall.
  Duration lateStart() const {
    std::map<ProcessId, Time> firsts;
    for (const TrackId track : trace_.tracks.ids()) {
      Time& first = firsts.try_emplace(trace_.key(track).process, kTimeLimit).first->second;
      first = std::min(first, trace_.tracks[track].span().begin);
    }
    std::vector<Duration> times;
    for (const Rank& rank : ranks_) {
      if (!trace_.sourceOf(rank.process).isOutline) times.push_back(firsts[rank.process] - trace_.span.begin);
    }
    const Time own = firsts[late_.front()];
    const bool isInStall = !times.empty() && StretchCursor(stalls_).touches({own, own + 1});
    return isInStall ? own - trace_.span.begin - medianOf(times) : 0;
  }

  Finding describe() const {
    const Occasions at = occasions();
    const Rank& latest = ranks_.front();
    const std::string who = takeTurns_ ? "the late rank" : rankLabel(trace_, latest.process);
    Finding finding = at.cases.support({.rule = "late-rank", .subject = at.name, .title = titleFor(at)});
    finding.cost = lengthOf(stalls_);
    finding.process = latest.process;
    finding.detail =
        fmt::format("For {} of {}, half of the {} ranks or more stand waiting.", formatDuration(finding.cost),
                    formatDuration(evidence_.length), formatCount(std::ssize(ranks_)));
    finding.detail += takeTurns_ ? fmt::format(" {} take turns at being late, none for over {} of that.",
                                               capitalised(ranksLabel(trace_, late_)),
                                               formatShare(shareOf(latest.time, finding.cost)))
                                 : fmt::format(" {} is still at work for {} of that.", capitalised(who),
                                               formatShare(shareOf(latest.time, finding.cost)));
    if (!takeTurns_ && late_.size() > 1) {
      finding.detail +=
          fmt::format(" The saving needs {} on time too.", ranksLabel(trace_, {late_.begin() + 1, late_.end()}));
    }
    finding.advice = takeTurns_
                         ? "Even out the work of each step, or let ranks run ahead of one another with calls that "
                           "do not block."
                         : "Give it less to do, or find what its data, cores, GPU or host lack that the others have.";
    finding.move =
        takeTurns_ ? "even out the ranks' work in each step" : fmt::format("make {} as quick as the others", who);
    explain(finding, who);
    if (takeTurns_)
      finding.detail += isSerial() ? " The saving is for all ranks working at once."
                                   : " The saving is for that extra time going away.";
    return finding;
  }

  void explain(Finding& finding, const std::string& who) const {
    const auto rankOf = [&](ProcessId id) { return trace_.catalog.processes[id].rank; };
    const OwnTime path = OwnTime{evidence_.path}.where([&](const PathAccount::Entry& entry) {
      if (entry.thread == ThreadId::None) return false;
      const ProcessId own = trace_.catalog.threads[entry.thread].process;
      return takeTurns_ || own == late_.front() || (rankOf(own) >= 0 && rankOf(own) == rankOf(late_.front()));
    });
    if (!path.entries.empty()) finding.thread = path.largest(&PathAccount::Entry::thread).first;
    const Excess excess = greatestExcess(evidence_.analysis, path.entries, others_, evidence_.stretches);
    if (shareOf(excess.explained, takeTurns_ ? finding.cost : ranks_.front().time) >= kLeastShareExplained) {
      finding.thread = excess.thread;
      finding.subject = excess.subject;
      locate(excess.place, finding);
      const std::string worker = takeTurns_ ? who : labelOf(trace_, excess.thread);
      finding.title += fmt::format(", because {} spends longer {}", worker == who ? "it" : worker,
                                   finding.function.empty() ? excess.doing : "in " + finding.function);
      finding.detail += fmt::format(" {} spends {} {}{}{}, where a usual rank spends {}.", capitalised(worker),
                                    formatDuration(excess.time), excess.doing, finding.function.empty() ? "" : ",",
                                    placeOf(finding), formatDuration(excess.usual));
      finding.move += placeOf(finding);
      return;
    }
    if (const Duration start = takeTurns_ ? 0 : lateStart(); start > 0) {
      finding.title += ", because it starts late";
      finding.detail += fmt::format(" Its trace begins {} after the median rank's, and does not show what came before.",
                                    formatDuration(start));
    }
    const std::string doing = occupationOf(evidence_.analysis, late_.front(), ranks_.front().late);
    if (doing.empty()) return;
    finding.subject = doing;
    finding.detail += fmt::format(
        " While the others wait, {} is mostly in '{}', though no one part of its work explains "
        "the difference.",
        rankLabel(trace_, late_.front()), doing);
  }

  /// The ranks hardly ever work together, so what they do in turn is not extra work, but all of it.
  bool isSerial() const { return takeTurns_ && shareOf(lengthOf(stalls_), evidence_.length) >= kShareStalledIfSerial; }

  /// What the late ranks do while the job waits for them goes away or, if it is serial, is shared out.
  Change onTime() const {
    struct Plan {
      std::map<int, Stretches> byRank;
      IdVector<ProcessId, StretchCursor> late;
    };
    const auto plan = std::make_shared<Plan>();
    const auto keyOf = [&](ProcessId id) {
      const int rank = trace_.catalog.processes[id].rank;
      return rank >= 0 ? rank : -1 - static_cast<int>(id);
    };
    for (const Rank& rank : std::span(ranks_).first(late_.size())) plan->byRank[keyOf(rank.process)] = rank.late;
    for (const ProcessId id : trace_.catalog.processes.ids()) plan->late.emplace_back(plan->byRank[keyOf(id)]);
    const double share = isSerial() ? 1 - shareOf(1, std::ssize(ranks_)) : 1;

    const auto lateIn = [plan, share, &trace = trace_, &tape = evidence_.tape](const Node& node, TimeRange span) {
      const ProcessId process =
          node.isWork() ? trace.key(tape.rows[node.row].track).process : trace.catalog.threads[node.thread].process;
      return scaled(plan->late[process].timeIn(span), share);
    };
    return {.effect =
                [lateIn](const Node& node, Outlook) {
                  const TimeRange own{node.isWork() ? node.queuedUntil : node.ready, node.end};
                  return Effect{
                      .kept = 1 - shareOf(lateIn(node, own), own.length()),
                      .sooner = node.isWork() && node.call == Node::kNoCall ? lateIn(node, node.leadIn()) : 0};
                },
            .pauseSaved = [lateIn](const Node& node, TimeRange part, Outlook) { return lateIn(node, part); }};
  }

  Evidence evidence_;
  const Trace& trace_;
  const Exchanges& exchanges_;
  Stretches stalls_;
  std::vector<Rank> ranks_;  ///< The latest first.
  std::vector<ProcessId> late_;
  std::vector<ProcessId> others_;
  bool takeTurns_ = false;
};

}  // namespace

std::vector<Suspect> lateRanks(const Analysis& analysis) {
  return analysis.fact<Lateness>().stalls.empty() ? std::vector<Suspect>() : LateRanks(analysis).find();
}

}  // namespace kernlane::rules
