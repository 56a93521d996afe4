#include "model/analysis/thread_lives.h"

#include <algorithm>

#include "model/analysis/cpu_share.h"

namespace kernlane {
namespace {

/// A worker's calls during one gap between the main thread's calls.
struct Burst {
  ThreadId worker{};
  TimeRange span;
  IndexRange calls;
  bool isLast = false;
};

class LifeFinder {
 public:
  explicit LifeFinder(const Analysis& analysis)
      : trace_(analysis.trace()),
        workload_(analysis.workload()),
        range_(analysis.scope().range),
        window_(analysis.window()),
        shares_(trace_) {
    for (const ThreadId id : trace_.catalog.threads.ids()) idsByTid_[{thread(id).process, thread(id).tid}] = id;
  }

  std::map<ThreadId, ThreadLife> find() {
    addActiveThreads();
    addRecordedJoins();
    for (auto& [id, life] : lives_) {
      const auto [main, added] = mains_.try_emplace(thread(id).process, id);
      if (!isMain(main->second) && (isMain(id) || life.span.begin < lives_[main->second].span.begin)) main->second = id;
    }
    for (auto& [id, life] : lives_) widenToRecordedLifetime(id, life);
    for (auto& [id, life] : lives_) findStarter(id, life);
    for (const auto& [process, main] : mains_) inferHandovers(main);
    for (auto& entry : lives_)
      std::ranges::sort(entry.second.waits, {}, [](const ThreadWait& wait) { return wait.span.begin; });
    return std::move(lives_);
  }

 private:
  const Thread& thread(ThreadId id) const { return trace_.catalog.threads[id]; }
  bool isMain(ThreadId id) const { return thread(id).tid == trace_.catalog.processes[thread(id).process].pid; }
  /// PyTorch runs a backward pass on this thread, and its caller always waits for that, however short it is.
  bool isAutograd(ThreadId id) const { return thread(id).name.find("pt_autograd") != std::string::npos; }
  ThreadId byTid(ThreadId sibling, std::uint64_t tid) const {
    const auto found = idsByTid_.find({thread(sibling).process, tid});
    return found != idsByTid_.end() ? found->second : ThreadId::None;
  }
  void cover(ThreadId id, TimeRange span) { lives_.try_emplace(id, TimeRange::none()).first->second.span.cover(span); }

  bool isInCall(ThreadId id, TimeRange span) const {
    const IndexRange before = workload_.callsOf(id, {-kTimeLimit, span.end});
    return !before.empty() && workload_.calls[before.last - 1].end > span.begin;
  }

  void addActiveThreads() {
    for (const TrackKind kind : {TrackKind::Calls, TrackKind::Ranges}) {
      for (const TrackId track : trace_.tracksOf(kind)) {
        const TimeRange span = trace_.tracks[track].span();
        if (range_.shows(span)) cover(trace_.key(track).thread, span.clippedTo(window_));
      }
    }
    for (const ThreadId id : trace_.catalog.threads.ids()) {
      const IndexRange calls = workload_.callsOf(id);
      if (!calls.empty()) cover(id, {workload_.calls[calls.first].start, workload_.calls[calls.last - 1].end});
    }
  }

  /// A thread that idles until it is told to quit is joined almost at once, and held nobody up.
  bool wasHeldUpBy(ThreadId target, const Event& join) {
    if (target == ThreadId::None || thread(target).start == kNoTime) return false;
    const Time lastActive = lives_.contains(target) ? lives_.at(target).span.end : thread(target).start;
    const TimeRange quiet{lastActive, join.end()};
    if (lives_.contains(target) && join.duration >= quiet.length() / 10) return true;
    return quiet.length() > kMillisecond && shares_.during(target, quiet).value_or(0) > 0.5;
  }

  void addRecordedJoins() {
    for (const TrackId track : trace_.tracksOf(TrackKind::Joins)) {
      const ThreadId waiter = trace_.key(track).thread;
      trace_.forEach(track, range_, [&](EventRef ref, const Event& join) {
        const ThreadId target = byTid(waiter, trace_.descriptor(join).joinedTid);
        if (ref.lane != 0 || isInCall(waiter, join.span()) || !(lives_.contains(waiter) || lives_.contains(target)))
          return;
        ThreadWait wait{join.span().clippedTo(window_), {}, ref};
        if (target != waiter && wasHeldUpBy(target, join)) {
          const Time ended = std::min(thread(target).end == kNoTime ? join.end() : thread(target).end, wait.span.end);
          if (ended >= window_.begin) {
            cover(target, {ended, ended});
            wait.until.push_back({target, ended});
          }
        }
        cover(waiter, wait.span);
        lives_[waiter].waits.push_back(std::move(wait));
      });
    }
  }

  void widenToRecordedLifetime(ThreadId id, ThreadLife& life) const {
    const Time end = isMain(id) ? trace_.catalog.processes[thread(id).process].end : thread(id).end;
    if (thread(id).start != kNoTime)
      life.span.begin = std::min(life.span.begin, std::max(thread(id).start, window_.begin));
    if (end != kNoTime) life.span.end = std::max(life.span.end, std::min(end, window_.end));
    life.endsTheRun = isMain(id) || end == kNoTime;
  }

  void findStarter(ThreadId id, ThreadLife& life) {
    ThreadId parent = byTid(id, thread(id).parentTid);
    if (!lives_.contains(parent)) parent = mains_[thread(id).process];
    const TimeRange parentSpan = lives_[parent].span;
    if (parent != id && life.span.begin > parentSpan.begin) {
      life.startedBy = Cue{parent, std::min(life.span.begin - 1, parentSpan.end)};
    }
  }

  /// The stretch around `time` in which a thread makes no call; empty if it is in one.
  TimeRange gapAround(ThreadId id, Time time) const {
    const IndexRange all = workload_.callsOf(id);
    const std::size_t next = workload_.callsOf(id, {-kTimeLimit, time + 1}).last;
    const TimeRange life = lives_.at(id).span;
    const TimeRange gap{next > all.first ? workload_.calls[next - 1].end : life.begin,
                        next < all.last ? workload_.calls[next].start : life.end};
    return gap.contains(time) ? gap : TimeRange();
  }

  /// The bursts during which the main thread may have been waiting: the worker's last, and the others too if that
  /// is how it does nearly all of its work, as PyTorch's autograd thread does.
  std::vector<Burst> burstsOf(ThreadId worker, ThreadId main) const {
    const IndexRange all = workload_.callsOf(worker);
    const TimeRange life = lives_.at(worker).span;
    const Duration leastGap = isAutograd(worker) ? 1 : kMillisecond;
    std::vector<Burst> bursts;
    std::size_t callsInBursts = 0;
    for (std::size_t at = all.first; at < all.last;) {
      const TimeRange gap = gapAround(main, workload_.calls[at].start);
      const IndexRange calls{at, gap.length() < leastGap ? at + 1 : workload_.callsOf(worker, gap).last};
      at = calls.last;
      const Burst burst{
          worker,
          {calls.first == all.first ? std::max(life.begin, gap.begin) : workload_.calls[calls.first].start,
           at == all.last && life.end <= gap.end ? life.end : workload_.calls[at - 1].end},
          calls,
          at == all.last};
      const bool fallsSilent = burst.isLast || workload_.calls[at].start - gap.end > gap.length() / 10;
      if (gap.length() < leastGap || burst.span.end > gap.end || !fallsSilent) continue;
      bursts.push_back(burst);
      if (calls.size() > 1) callsInBursts += calls.size();
    }
    if (all.empty() && gapAround(main, life.begin).contains(life.end)) bursts.push_back({worker, life, all, true});
    if (callsInBursts * 5 < all.size() * 4) std::erase_if(bursts, [](const Burst& burst) { return !burst.isLast; });
    return bursts;
  }

  void inferHandovers(ThreadId main) {
    std::map<Time, std::vector<Burst>> byGap;
    for (const auto& [id, life] : lives_) {
      if (id == main || thread(id).process != thread(main).process) continue;
      for (const Burst& burst : burstsOf(id, main)) byGap[gapAround(main, burst.span.begin).begin].push_back(burst);
    }

    const std::vector<ThreadWait> recorded = lives_[main].waits;
    for (const auto& [gapBegin, bursts] : byGap) {
      const TimeRange gap = gapAround(main, gapBegin);
      ThreadWait wait{TimeRange::none()};
      for (const Burst& burst : bursts) {
        wait.span.cover(burst.span);
        wait.until.push_back({burst.worker, burst.span.end});
      }
      const bool fillsTheGap = wait.span.length() >= gap.length() / 2 && gap.end - wait.span.end <= gap.length() / 4;
      const bool isRecorded =
          std::ranges::any_of(recorded, [&](const ThreadWait& join) { return gap.shows(join.span); });
      if (!(fillsTheGap || isAutograd(bursts.front().worker)) || isRecorded || shares_.provesWork(main, wait.span))
        continue;
      for (const Burst& burst : bursts) {
        ThreadLife& life = lives_[burst.worker];
        const bool isFirst = burst.calls.first == workload_.callsOf(burst.worker).first;
        const TimeRange idle{isFirst ? life.span.begin : workload_.calls[burst.calls.first - 1].end, burst.span.begin};
        const bool isFree = life.waits.empty() || !life.waits.front().recorded;
        if (!idle.empty() && isFree) life.waits.push_back({idle, {{main, wait.span.begin - 1}}});
      }
      lives_[main].waits.push_back(std::move(wait));
    }
  }

  const Trace& trace_;
  const Workload& workload_;
  TimeRange range_;
  TimeRange window_;
  CpuShares shares_;
  std::map<std::pair<ProcessId, std::uint64_t>, ThreadId> idsByTid_;
  std::map<ProcessId, ThreadId> mains_;
  std::map<ThreadId, ThreadLife> lives_;
};

}  // namespace

std::map<ThreadId, ThreadLife> threadLives(const Analysis& analysis) { return LifeFinder(analysis).find(); }

}  // namespace kernlane
