#include "collector/recorder/waits/wait_writer.h"

#include "collector/recorder/system/procfs.h"
#include "collector/recorder/waits/open_waits.h"
#include "model/records/frameworks.h"

namespace kernlane::recorder {
namespace {

using wire::ObjectKind;

/// A thread that times out and waits for the same thing again within this time has gone on waiting.
constexpr Duration kLongestRetry = 100 * kMicrosecond;
/// So that an idle thread's wait is written now and then.
constexpr Duration kLongestRetrying = 10 * kSecond;
/// A wait as long as this may turn out to be a hang, so its own stack and its lock's holder are read, and read again.
constexpr Duration kLongWait = 200 * kMillisecond;
constexpr Duration kLookAgainAfter = 5 * kSecond;
constexpr std::size_t kMaxStacksAtOnce = 8;
constexpr std::size_t kMaxSightings = 100'000;
/// A process that died longer before the end of the run was not ended with it.
constexpr Duration kEndsTogetherWithin = 5 * kSecond;

}  // namespace

Site WaitWriter::siteOf(const Item& wait) const {
  const Catalog& catalog = recording_.catalog;
  return {static_cast<int>(catalog.processes[catalog.threads[wait.thread].process].pid), wait.site};
}

std::uint64_t WaitWriter::siteWithPython(std::uint32_t tid, std::uint64_t site, Time began) const {
  const auto seen = sightings_.find({tid, site});
  if (seen == sightings_.end()) return site;
  return began < seen->second.began ? seen->second.earlierSite : seen->second.site;
}

const WaitWriter::Sighting& WaitWriter::sight(int pid, std::uint32_t tid, const wire::OpenWait& open, Time began,
                                              std::uint64_t site) {
  Sighting& seen = sightings_.try_emplace({tid, site}, 0, site).first->second;
  seen.isUsed = true;
  if (seen.began == began) return seen;
  python::Frames frames = sampler_.python().read(pid, tid);
  if (open.began != began) return seen;
  if (!frames.empty()) site = wire::mix(site, std::hash<std::string>()(python::pack(frames)));
  return seen = {began, site, std::move(frames), seen.site};
}

void WaitWriter::add(ThreadId thread, const wire::Wait& wait, const Received& received) {
  if (!isValidTime(wait.began) || wait.began > received.time || received.text.empty()) return;
  CatalogBuilder& catalog = recording_.catalog;
  const Item& item =
      unmatched_.emplace_back(Item{thread,
                                   {wait.began, received.time},
                                   wait.object,
                                   catalog.intern(received.text),
                                   names_.nameOf(catalog.threads[thread].process, wait.object, received.detail),
                                   siteWithPython(received.tid, wait.site, wait.began),
                                   wait.timedOut != 0});
  if (wait.object.kind == ObjectKind::File) sampler_.addSystemCall(received.tid, siteOf(item), item.span);
}

void WaitWriter::add(ThreadId thread, const wire::Wake& wake, Time time) {
  unmatched_.push_back({thread, {time, time}, wake.object});
}

void WaitWriter::lookInto(ProcessId process, const wire::Ring& ring, Time now) {
  const auto pid = static_cast<int>(recording_.catalog.processes[process].pid);
  if (!recording_.windows.wants(now)) return;
  if (sightings_.size() >= kMaxSightings) sightings_.clear();
  std::size_t read = 0;
  forEachOpen(ring, [&](const wire::OpenWait& open, Time began, const wire::OpenWait::Facts& facts) {
    const std::uint32_t tid = open.tid;
    const bool isLong =
        now - began >= kLongWait && (looks_[tid].began != began || now - looks_[tid].at >= kLookAgainAfter);
    if (read == kMaxStacksAtOnce) return;
    const Sighting& seen = sight(pid, tid, open, began, facts.site);
    if (seen.began != began || (!isLong && sampler_.knowsWaitSite({pid, seen.site}))) return;
    ++read;
    RawStack stack{
        .kind = RawStack::Kind::Wait, .pid = pid, .tid = tid, .time = now, .site = seen.site, .python = seen.frames};
    for (std::size_t i = 0; i < facts.registers.size(); ++i)
      stack.registers[cpu::kSavedRegisterNumbers[i]] = facts.registers[i];
    stack.bytes = procfs::readMemory(pid, stack.registers[cpu::kStackPointer], RawStack::kMaxBytes);
    if (open.began != began) return;
    // A rank's last calls are written as it ends, which may be before their stacks are unwound.
    if (facts.object.kind == ObjectKind::Ranks && !stack.bytes.empty()) recording_.callSites.announce({pid, seen.site});
    sampler_.addStack(std::move(stack));
    if (!isLong) return;
    Look& look = looks_[tid] = {began, now};
    if (facts.holderAt != 0)
      procfs::readMemory(pid, facts.holderAt, sizeof look.holder)
          .copy(reinterpret_cast<char*>(&look.holder), sizeof look.holder);
    if (facts.object.kind == ObjectKind::Descriptor)
      look.path = procfs::targetOf(pid, static_cast<int>(facts.object.id));
  });
}

std::vector<WaitWriter::Item> WaitWriter::openWaitsOf(ProcessId process, const wire::Ring& ring, Unfinished which) {
  std::vector<Item> waits;
  forEachOpen(ring, [&](const wire::OpenWait& open, Time began, const wire::OpenWait::Facts& facts) {
    const std::uint32_t tid = open.tid;
    if (facts.object.kind == ObjectKind::Ranks || !which.includes(began) || open.began != began) return;
    const auto looked = looks_.find(tid);
    const Look look = looked != looks_.end() && looked->second.began == began ? looked->second : Look();
    waits.push_back({.thread = recording_.thread(process, tid),
                     .span = {began, which.until},
                     .object = facts.object,
                     .call = recording_.catalog.intern({facts.call, strnlen(facts.call, sizeof facts.call)}),
                     .objectName = names_.nameOf(process, facts.object, look.path),
                     .site = siteWithPython(tid, facts.site),
                     .holder = look.holder,
                     .isUnderWay = true});
  });
  return waits;
}

void WaitWriter::takeOpen(ProcessId process, const wire::Ring& ring, Time end) {
  std::ranges::move(openWaitsOf(process, ring, {end}), std::back_inserter(leftOpen_));
}

void WaitWriter::addUnfinished(ProcessId process, const wire::Ring& ring, Unfinished which) {
  for (const Item& wait : openWaitsOf(process, ring, which)) write(wait, kUnfinished);
}

void WaitWriter::addHeld(Unfinished which) {
  for (const Item& wait : unwritten_) {
    if (which.includes(wait.span.begin)) write(wait);
  }
  for (const Item& wait : timedOut_ | std::views::values) {
    if (which.includes(wait.span.begin)) write(wait);
  }
  for (const Item& wait : leftOpen_) write(wait, kUnfinished);
}

void WaitWriter::keepEntries(CatalogUse& use) {
  const auto keep = [&](const Item& item) {
    use.keep(item.thread);
    use.keep(item.call);
    use.keep(item.objectName);
    if (item.waker) use.keep(item.waker->thread);
  };
  std::ranges::for_each(unmatched_, keep);
  std::ranges::for_each(timedOut_ | std::views::values, keep);
  std::ranges::for_each(unwritten_, keep);
  std::ranges::for_each(leftOpen_, keep);
  names_.keepEntries(use);
  wakeUps_.forgetReleased(use);
  std::erase_if(looks_, [now = wire::now()](const auto& entry) { return now - entry.second.at > 2 * kLookAgainAfter; });
  std::erase_if(sightings_, [](const auto& entry) { return !entry.second.isUsed; });
  for (Sighting& seen : sightings_ | std::views::values) seen.isUsed = false;
}

void WaitWriter::match(const Item& item) {
  if (item.call == StringId::Empty) return wakeUps_.add(item.thread, item.object, item.span.end);
  Item wait = item;
  if (!wait.timedOut) wait.waker = wakeUps_.wakerOf(wait.thread, wait.object, wait.span);
  // We ourselves notice that a process has ended only some time later.
  if (wait.waker && wait.object.kind == ObjectKind::Child && wait.waker->basis == Basis::Recorded) {
    Time& end = recording_.catalog.threads[wait.waker->thread].end;
    if (end == kNoTime || end >= wait.span.begin) end = wait.waker->time;
  }
  if (const auto earlier = timedOut_.extract(wait.thread)) {
    const Item& first = earlier.mapped();
    // A thread that waits for the interpreter runs no Python, whatever frames it was seen with.
    const bool isAlike = first.site == wait.site ||
                         (first.object.id == wait.object.id &&
                          names_.isInterpreterLock(recording_.catalog.threads[wait.thread].process, wait.object));
    const bool goesOn =
        isAlike && wait.span.begin - first.span.end <= kLongestRetry && first.span.length() < kLongestRetrying;
    if (goesOn) {
      wait.span.cover(first.span);
    } else {
      unwritten_.push_back(first);
    }
  }
  if (wait.timedOut) {
    timedOut_[wait.thread] = wait;
  } else {
    unwritten_.push_back(wait);
  }
}

/// A thread that has ended, or has long been silent, will not add to the wait that timed out.
void WaitWriter::releaseTimedOut(Time now) {
  nextTimedOutCheck_ = now + kSecond;
  const Catalog& catalog = recording_.catalog;
  std::erase_if(timedOut_, [&](const auto& entry) {
    const Thread& thread = catalog.threads[entry.first];
    const bool isOver = thread.end != kNoTime || catalog.processes[thread.process].end != kNoTime ||
                        now - entry.second.span.end > kLongestRetrying;
    if (isOver) unwritten_.push_back(entry.second);
    return isOver;
  });
}

void WaitWriter::settle(Time heardUntil) {
  std::ranges::stable_sort(unmatched_, {}, [](const Item& item) { return item.span.end; });
  const auto unheard = std::ranges::find_if(unmatched_, [&](const Item& item) { return item.span.end >= heardUntil; });
  std::for_each(unmatched_.begin(), unheard, [this](const Item& item) { match(item); });
  unmatched_.erase(unmatched_.begin(), unheard);
  if (heardUntil >= nextTimedOutCheck_ && heardUntil != kTimeLimit) releaseTimedOut(heardUntil);
  for (; !unwritten_.empty() && unwritten_.front().span.end < sampler_.settledUntil(); unwritten_.pop_front())
    write(unwritten_.front());
  for (;
       heardUntil != kTimeLimit && !leftOpen_.empty() && leftOpen_.front().span.end < heardUntil - kEndsTogetherWithin;
       leftOpen_.pop_front())
    write(leftOpen_.front());
}

void WaitWriter::write(const Item& wait, std::uint16_t flags) {
  const TimeRange span = recording_.windows.clip(wait.span);
  if (span.empty()) return;
  CatalogBuilder& catalog = recording_.catalog;
  // A call that was slow only because it lost its core waited for nobody. A file's is slow without sleeping too,
  // and a team's spins.
  if (wait.object.kind != ObjectKind::File && !wait.isUnderWay &&
      !sampler_.mayHaveSlept(static_cast<std::uint32_t>(catalog.threads[wait.thread].tid), wait.span) &&
      !hasTrait(catalog.strings[wait.call], Trait::TeamLibrary))
    return;
  const bool isForLock = wait.object.kind == ObjectKind::Lock ||
                         names_.isInterpreterLock(catalog.threads[wait.thread].process, wait.object);
  const TrackId track = catalog.threadTrack(TrackKind::SystemCalls, wait.thread);
  recording_.add(track, {span.begin, span.length(),
                         catalog.describe({.kind = EventKind::SystemCall,
                                           .flags = static_cast<std::uint16_t>(flags | (isForLock ? kForLock : 0)),
                                           .name = wait.call,
                                           .detail = wait.objectName,
                                           .otherTid = wait.holder,
                                           .stack = sampler_.stackAt(siteOf(wait))})});
  if (!wait.waker || span.end != wait.span.end) return;
  recording_.writer.add(Edge{{catalog.threadTrack(TrackKind::SystemCalls, wait.waker->thread), wait.waker->time},
                             {track, span.end},
                             isForLock ? EdgeKind::Lock : EdgeKind::WakeUp,
                             wait.waker->basis});
}

void WaitWriter::finish(bool wasCutShort) {
  settle(kTimeLimit);
  for (const auto& entry : timedOut_) write(entry.second);
  for (const Item& wait : leftOpen_) write(wait, wasCutShort ? kUnfinished : 0);
}

}  // namespace kernlane::recorder
