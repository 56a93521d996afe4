#include "collector/recorder/job/ending.h"

#include "model/records/units.h"

namespace kernlane::recorder {
namespace {

/// The collector's thread looks for a request every 25 ms.
constexpr Duration kFlushAllowance = 100 * kMillisecond;
constexpr Duration kTimeoutKillsAfter = 2 * kSecond;
/// Helpers that end with their parent have done so by then.
constexpr Duration kOrphansLinger = kSecond;

}  // namespace

void Ending::onSignal(const Signals::Signal& signal, Time now) {
  const int number = signal.number;
  // A signal to the group may have ended the program since it came, and its workers deserve their time too.
  const bool foundOrphans = program_.waitStatus() && (!signal.wentToGroup || orphansWereMentioned_);
  if (number == SIGTERM && (!foundOrphans || options_.killAfter)) {
    stop("stopped", signal, now, options_.killAfter);
  } else if (foundOrphans) {
    givenUp_ |= number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT;
  } else {
    program_.pass(signal);
  }
}

void Ending::stop(std::string reason, const Signals::Signal& signal, Time now, std::optional<Duration> killAfter) {
  if (reason_.empty()) reason_ = std::move(reason);
  stopSignal_ = signal;
  terminateAt_ = std::min(terminateAt_, now + (flush_() ? kFlushAllowance : 0));
  if (killAfter) killAt_ = std::min(killAt_, terminateAt_ + *killAfter);
}

void Ending::keepDeadlines(Time now) {
  if (options_.timeout && !timedOut_ && now - launchedAt_ >= *options_.timeout) {
    timedOut_ = true;
    stop("timed out after " + formatDuration(*options_.timeout), {SIGTERM}, now,
         options_.killAfter.value_or(kTimeoutKillsAfter));
  }
  if (now >= terminateAt_) {
    terminateAt_ = kTimeLimit;
    program_.pass(stopSignal_);
  }
  if (now >= killAt_) {
    for (const int pid : program_.processes()) kill(pid, SIGKILL);
  }
  if (program_.waitStatus() && terminateAt_ == kTimeLimit) seeToOrphans(now);
}

void Ending::seeToOrphans(Time now) {
  if (orphanedAt_ == kNoTime) orphanedAt_ = now;
  if (killAt_ != kTimeLimit) {  // the user asked us to end the job, and its leader did not
    if (stopSignal_.wentToGroup || std::exchange(orphansWereTold_, true)) return;
    for (const int pid : program_.processes()) kill(pid, SIGTERM);
  } else if (now - orphanedAt_ >= kOrphansLinger && !std::exchange(orphansWereMentioned_, true)) {
    givenUp_ |= !reason_.empty() && !stopSignal_.wentToGroup;
    if (givenUp_) return;
    options_.say("The program has ended, but processes that it started are still running. Ctrl+C ends the recording.");
  }
}

}  // namespace kernlane::recorder
