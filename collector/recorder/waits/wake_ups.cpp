#include "collector/recorder/waits/wake_ups.h"

#include "collector/recorder/system/procfs.h"
#include "model/records/one_of.h"
#include "model/records/units.h"

namespace kernlane::recorder {
namespace {

using wire::Object;
using enum wire::ObjectKind;

/// A waker speaks before it acts, so the wait may begin in between.
constexpr Duration kSpeaksEarlyBy = 50 * kMicrosecond;
/// Where the object cannot be matched, a waker must have acted this shortly before the wait ended.
constexpr Duration kLongestWakeUp = kMillisecond;
/// After a long sleep it may take this share of it to get a core on a busy machine, up to a few time slices.
constexpr double kShareToWakeUp = 0.1;
constexpr Duration kLongestWakeUpWhenBusy = 10 * kMillisecond;
/// Looking through the job's descriptors is too slow for a shorter wait.
constexpr Duration kWorthASearch = kMillisecond;
constexpr std::size_t kMaxRemembered = 1 << 18;
constexpr std::uint64_t kAnyId = UINT64_MAX;

template <class Map>
void bound(Map& map) {
  if (map.size() >= kMaxRemembered) map.clear();
}

}  // namespace

WakeUps::Key WakeUps::keyOf(Object object, ThreadId within) const {
  return {object.kind, object.id,
          within == ThreadId::None ? UINT32_MAX : catalog_.processes[catalog_.threads[within].process].serial};
}

void WakeUps::addProcess(ThreadId main) {
  mains_[catalog_.threads[main].tid] = lastChildren_[catalog_.threads[main].parentTid] = main;
}

void WakeUps::addPair(const wire::SocketPair& pair) {
  bound(peers_);
  peers_[pair.inodes[0]] = pair.inodes[1];
  peers_[pair.inodes[1]] = pair.inodes[0];
}

void WakeUps::add(ThreadId thread, Object object, Time time) {
  if (recent_.size() >= kMaxRemembered) {
    // The newer half stays, since their waits may be about to end.
    std::vector<Time> times;
    for (const auto& entry : recent_) times.push_back(entry.second.front().time - time);
    absl::erase_if(
        recent_, [middle = time + medianOf(times)](const auto& entry) { return entry.second.front().time <= middle; });
  }
  const auto remember = [&](const Key& key) {
    Recent& recent = recent_[key];
    std::shift_right(recent.begin(), recent.end(), 1);
    recent.front() = {thread, time};
  };
  remember(keyOf(object));
  if (belongsToOneProcess(object.kind)) remember(keyOf(object, thread));
  if (object.kind == Semaphore || object.kind == Futex || object.kind == Socket) remember(keyOf({object.kind, kAnyId}));
  if (object.kind == PipeData || object.kind == Socket || object.kind == EventCounter) remember(keyOf({AnyChannel}));
}

std::optional<Waker> WakeUps::latest(const Key& key, ThreadId waiter, TimeRange span, Basis basis) const {
  const auto found = recent_.find(key);
  if (found == recent_.end()) return std::nullopt;
  for (const Waker& waker : found->second) {
    if (waker.thread != waiter && waker.thread != ThreadId::None && span.contains(waker.time))
      return Waker{waker.thread, waker.time, basis};
  }
  return std::nullopt;
}

std::optional<Waker> WakeUps::child(ThreadId waiter, std::uint64_t pid, Time end) const {
  const Thread& parent = catalog_.threads[waiter];
  if (pid != 0) return mains_.contains(pid) ? std::optional(Waker{mains_.at(pid), end - 1}) : std::nullopt;
  for (const std::uint64_t tid : {parent.tid, std::uint64_t{catalog_.processes[parent.process].pid}}) {
    const auto main =
        lastChildren_.contains(tid) ? mains_.find(catalog_.threads[lastChildren_.at(tid)].tid) : mains_.end();
    if (main != mains_.end()) return Waker{main->second, end - 1, Basis::Inferred};
  }
  return std::nullopt;
}

/// For a writer that we do not see write, as with printf. Of a shell and its child that both hold the pipe, the child.
std::optional<Waker> WakeUps::otherEndOfPipe(ThreadId waiter, std::uint64_t inode, TimeRange wait) {
  if (!pipeWriters_.contains(inode)) {
    if (wait.length() < kWorthASearch) return std::nullopt;
    bound(pipeWriters_);
    std::uint32_t& writer = pipeWriters_[inode];
    for (const auto& [pid, process] : recording_.processesByPid) {
      if (process != catalog_.threads[waiter].process && catalog_.processes[process].end == kNoTime &&
          procfs::writesToPipe(pid, inode))
        writer = pid;
    }
  }
  const auto main = mains_.find(pipeWriters_[inode]);
  return main != mains_.end() ? std::optional(Waker{main->second, wait.end - 1, Basis::Inferred}) : std::nullopt;
}

/// Forked processes have their own locks at the same addresses, and only those in shared memory are the same lock.
bool WakeUps::mayBeShared(ThreadId waiter, Object object, Time time) {
  if (!isOneOf(object.kind, {Lock, Condition, Semaphore, Barrier, Futex})) return true;
  const ProcessId process = catalog_.threads[waiter].process;
  SharedMemory& memory = sharedMemory_[process];
  const auto holdsIt = [&] {
    return !memory.ranges || std::ranges::any_of(*memory.ranges, [&](const procfs::AddressRange& range) {
      return object.id >= range.start && object.id < range.end;
    });
  };
  if ((!memory.ranges || !holdsIt()) && memory.readAt < time) {
    memory.readAt = wire::now();
    if (auto ranges = procfs::sharedMemoryOf(static_cast<int>(catalog_.processes[process].pid)))
      memory.ranges = std::move(ranges);
  }
  return holdsIt();
}

std::optional<Waker> WakeUps::wakerOf(ThreadId waiter, Object object, TimeRange wait) {
  const TimeRange during{wait.begin - kSpeaksEarlyBy, wait.end};
  const Duration wakeUp = std::clamp(scaled(wait.length(), kShareToWakeUp), kLongestWakeUp, kLongestWakeUpWhenBusy);
  const TimeRange justBefore{std::max(wait.begin, wait.end - wakeUp), wait.end};
  std::optional<Waker> found;
  switch (object.kind) {
    case Child: return child(waiter, object.id, wait.end);
    case AnyChannel: return latest(keyOf({AnyChannel}), waiter, justBefore, Basis::Inferred);
    case Socket:
      if (const auto peer = peers_.find(object.id); peer != peers_.end())
        return latest(keyOf({Socket, peer->second}), waiter, during);
      break;
    case PipeData:
    case PipeRoom:
      // One large write can end many waits.
      found = latest(keyOf(object), waiter, {-kTimeLimit, wait.end});
      return found || object.kind == PipeRoom ? found : otherEndOfPipe(waiter, object.id, wait);
    default:
      found = latest(keyOf(object, waiter), waiter, during);
      // Forked processes share what is at the same address in shared memory.
      if (!found && object.kind != Futex) found = latest(keyOf(object), waiter, during);
  }
  // Other programs have it at another address, and the ends of a connection have different inodes.
  if (!found) found = latest(keyOf({object.kind, kAnyId}), waiter, justBefore, Basis::Inferred);
  if (!found) return std::nullopt;
  if (catalog_.threads[found->thread].process != catalog_.threads[waiter].process)
    return mayBeShared(waiter, object, wait.begin) ? found : std::nullopt;
  return found->basis == Basis::Inferred && object.kind != Socket ? std::nullopt : found;
}

void WakeUps::forgetReleased(const CatalogUse& use) {
  const auto isReleased = [&](const auto& entry) { return !use.keeps(entry.second); };
  absl::erase_if(mains_, isReleased);
  absl::erase_if(lastChildren_, isReleased);
  absl::erase_if(sharedMemory_, [&](const auto& entry) { return !use.keeps(entry.first); });
  for (auto& [key, wakers] : recent_) {
    std::ranges::fill(std::ranges::remove_if(wakers, [&](const Waker& waker) { return !use.keeps(waker.thread); }),
                      Waker());
  }
  absl::erase_if(recent_, [](const auto& entry) { return entry.second.front().thread == ThreadId::None; });
}

}  // namespace kernlane::recorder
