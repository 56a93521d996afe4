#pragma once

#include "model/analysis/answers/wait_chain.h"
#include "model/analysis/rules/own_time.h"

namespace kernlane::rules {

constexpr std::size_t kMostPlacesNamed = 3;

/// One kind of time that one thread, or one pool, has on the critical path: what findings about it have in common.
class Culprit {
 protected:
  using Entry = PathAccount::Entry;

  Culprit(const Evidence& evidence, const OwnTime& time);

  bool spansRanks() const;
  std::string label() const;
  Finding begin(const char* rule) const;
  WaitChain chain() const;
  /// "A waits for B, which spends 2 s of the critical path `how``rest`."
  std::string spending(const Finding& finding, std::string_view how, std::string_view rest) const;
  /// More workers are no use to a pool whose members wait for one another. Returns whether they do.
  bool noteTakingTurns(Finding& finding) const;

  /// Of the slow steps that this kind of its time is the cause of, at the finding's line.
  Duration excessOfSlowSteps(const Finding& finding) const;

  template <class Wanted>
  Change without(Wanted wanted, double share = 1) const {
    const Analysis& analysis = evidence_.analysis;
    const bool sparesBrief = isLaunchBound(evidence_, evidence_.lives[thread_].owner);
    const Stretches when = stretches();
    const TimeRange span{when.front().begin, when.back().end};
    return removing(
        analysis, pool_,
        [wanted, sparesBrief, span, pool = pool_, range = range_, brief = BriefPauses(analysis)](const Node& node,
                                                                                                 const Piece& piece) {
          if (!std::ranges::binary_search(pool, node.thread)) return true;
          return wanted(piece) && (range == NameId::None || piece.range == range) &&
                 !(sparesBrief && !piece.isRunnable && brief.comesBefore(node)) && span.shows(piece.span);
        },
        share);
  }

  bool isAtExit() const { return time_.entries.front()->phase == Phase::Exit; }
  /// The exit is apart from the other one-offs, and start-up has a rule of its own.
  Stretches stretches() const;

  const Evidence& evidence_;
  const Trace& trace_;
  NameId range_;
  OwnTime time_;
  ThreadId thread_;  ///< Of the pool, the one with most of that time.
  std::vector<ThreadId> pool_;
  std::string where_;
};

/// The rule cpu-bound-thread: one suspect for each task, however many threads share it.
std::vector<Suspect> workAtFault(const Evidence& evidence, std::span<const OwnTime> times);

}  // namespace kernlane::rules
