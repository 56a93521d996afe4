#include "collector/recorder/sampling/schedule.h"

#include "collector/recorder/system/posix.h"

namespace kernlane::recorder {
namespace {

/// A shorter absence is the switch itself, or an interrupt's work.
constexpr Duration kShortestAbsence = 50 * kMicrosecond;
/// A thread that gets a core later than this after another lost it did not take it from that one.
constexpr Duration kLongestSwitch = 50 * kMicrosecond;
/// A quota stops threads until its period ends, which is milliseconds away.
constexpr Duration kShortestThrottling = 2 * kMillisecond;
/// For a thread that runs only inside the kernel, and so is never sampled.
constexpr std::size_t kMaxRemembered = 1 << 14;

}  // namespace

void Schedule::add(std::span<const Switch> switches) {
  if (switches.empty()) return;
  const std::int64_t now = procfs::timesThrottled();
  if (std::exchange(throttlings_, now) != now) throttledAt_ = wire::now();
  for (const Switch& change : switches) add(change);
}

void Schedule::add(const Switch& change) {
  using enum Switch::Kind;
  const Switch before = std::exchange(lastOnCpu_[change.cpu], change);
  if (change.kind == In && before.kind == IsPreempted && before.tid != change.tid &&
      change.time - before.time <= kLongestSwitch)
    threads_[before.tid].displacedBy = change.tid;

  State& state = threads_[change.tid];
  const bool isMissingOne = state.last.time == 0 || (state.last.kind == In) == (change.kind == In);
  if (isMissingOne) state.followedSince = change.time;
  if (state.last.time != 0 && state.last.kind != In && change.kind == In) writeAbsence(state, change.time);
  if (state.last.time != 0 && state.last.kind == In && change.kind != In) {
    state.running.push_back({std::max(state.last.time, state.takenUntil), change.time});
    if (state.running.size() > kMaxRemembered) state.running.pop_front();
  }
  if (change.kind == Sleeps) state.fellAsleep.push_back(change.time);
  if (state.fellAsleep.size() > kMaxRemembered) state.fellAsleep.pop_front();
  state.last = change;
  state.displacedBy = 0;
}

void Schedule::writeAbsence(const State& state, Time until) {
  const TimeRange span = recording_.windows.clip({state.last.time, until});
  if (span.length() < kShortestAbsence) return;
  CatalogBuilder& catalog = recording_.catalog;
  Descriptor absence{.kind = EventKind::Asleep, .name = catalog.intern("asleep")};
  if (state.last.kind == Switch::Kind::IsPreempted) {
    const bool isThrottled =
        state.displacedBy == 0 && span.length() >= kShortestThrottling && throttledAt_ >= span.begin;
    absence = {.kind = EventKind::Runnable,
               .name = catalog.intern("runnable"),
               .detail = catalog.intern(isThrottled ? "the CPU quota" : ""),
               .otherTid = state.displacedBy};
  }
  recording_.add(catalog.threadTrack(TrackKind::Scheduling, recording_.threadOf(state.last.pid, state.last.tid)),
                 {span.begin, span.length(), catalog.describe(absence)});
}

bool Schedule::mayHaveSlept(std::uint32_t tid, TimeRange span) const {
  const auto found = threads_.find(tid);
  if (found == threads_.end() || found->second.followedSince > span.begin) return true;
  const std::deque<Time>& times = found->second.fellAsleep;
  const auto next = std::ranges::lower_bound(times, span.begin);
  return (next != times.end() && *next < span.end) || (next == times.begin() && times.size() == kMaxRemembered);
}

void Schedule::forgetEndedBefore(Time time) {
  std::erase_if(threads_, [&](const auto& entry) {
    const auto& [tid, state] = entry;
    if (state.last.time >= time || !isGone(static_cast<int>(tid))) return false;
    recording_.retireThread(state.last.pid, tid);
    return true;
  });
}

std::optional<std::vector<TimeRange>> Schedule::takeRunning(std::uint32_t tid, TimeRange span) {
  const auto found = threads_.find(tid);
  if (found == threads_.end()) return std::nullopt;
  State& state = found->second;
  if (state.last.kind == Switch::Kind::In && std::max(state.last.time, state.takenUntil) < span.end) {
    state.running.push_back({std::max(state.last.time, state.takenUntil), span.end});
    state.takenUntil = span.end;
  }
  const auto first = std::ranges::upper_bound(state.running, span.begin, {}, &TimeRange::end);
  const auto after = std::ranges::lower_bound(first, state.running.end(), span.end, {}, &TimeRange::begin);
  std::vector<TimeRange> taken(first, after);
  if (taken.empty()) return taken;
  const TimeRange left[] = {{taken.front().begin, span.begin}, {span.end, taken.back().end}};
  auto place = state.running.erase(first, after);
  for (const TimeRange part : left) {
    if (!part.empty()) place = state.running.insert(place, part) + 1;
  }
  for (TimeRange& part : taken) part = part.clippedTo(span);
  return taken;
}

}  // namespace kernlane::recorder
