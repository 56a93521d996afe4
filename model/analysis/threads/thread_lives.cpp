#include "model/analysis/threads/thread_lives.h"

#include <algorithm>

#include "model/analysis/inference/hand_overs.h"

namespace kernlane {
namespace {

class LifeFinder {
 public:
  LifeFinder(const Trace& trace, ThreadLives& lives) : trace_(trace), lives_(lives), shares_(trace) {
    for (const ThreadId id : trace_.catalog.threads.ids()) idsByTid_[{thread(id).process, thread(id).tid}] = id;
  }

  void find() {
    addActiveThreads();
    addRecordedJoins();
    addRecordedWakeUps();
    std::map<ProcessId, std::vector<ThreadId>> processes;  // each with its main or else its oldest thread first
    for (const ThreadId id : lives_.ids()) {
      lives_[id].owner = id;
      if (lives_[id].isFollowed()) processes[thread(id).process].push_back(id);
    }
    for (auto& [process, threads] : processes) {
      std::ranges::stable_sort(threads, {}, [&](ThreadId id) {
        return std::tuple(lives_[id].calls == nullptr, !trace_.isMain(id), lives_[id].span.begin);
      });
      for (const ThreadId id : threads) widenToRecordedLifetime(id);
      for (const ThreadId id : threads) findStarter(id, threads.front());
      inferHandOvers(trace_, threads, shares_, lives_);
      if (!trace_.catalog.processes[process].joinsRecorded) inferJoins(trace_, threads, shares_, lives_);
    }
    for (ThreadLife& life : lives_) putWaitsInOrder(life);
  }

 private:
  const Thread& thread(ThreadId id) const { return trace_.catalog.threads[id]; }
  ThreadId byTid(ThreadId sibling, std::uint64_t tid) const {
    const auto found = idsByTid_.find({thread(sibling).process, tid});
    return found != idsByTid_.end() ? found->second : ThreadId::None;
  }
  bool isFollowed(ThreadId id) const { return id != ThreadId::None && lives_[id].isFollowed(); }

  void addActiveThreads() {
    for (const TrackKind kind : {TrackKind::Calls, TrackKind::Ranges}) {
      for (const TrackId track : trace_.tracksOf(kind)) {
        ThreadLife& life = lives_[trace_.key(track).thread];
        life.span.cover(trace_.tracks[track].span());
        if (kind == TrackKind::Calls) life.calls = trace_.tracks[track].lanes.data();
      }
    }
  }

  void addRecordedJoins() {
    for (const TrackId track : trace_.tracksOf(TrackKind::Joins)) {
      const ThreadId waiter = trace_.key(track).thread;
      const Lane& joins = trace_.tracks[track].lanes.front();
      joins.forEach(joins.whole(), [&](std::size_t, const Event& join) {
        const ThreadId target = byTid(waiter, trace_.descriptor(join).otherTid);
        const Lane* calls = lives_[waiter].calls;
        if ((calls != nullptr && !calls->within(join.span()).empty()) || !(isFollowed(waiter) || isFollowed(target)))
          return;
        ThreadWait wait{join.span()};
        if (target != waiter && target != ThreadId::None && thread(target).start != kNoTime &&
            heldUpItsJoiner(trace_, target, thread(target).start, lives_[target], join.span(), shares_)) {
          const Time ended = std::clamp(thread(target).end == kNoTime ? join.end() : thread(target).end,
                                        trace_.span.begin, join.end());
          lives_[target].span.cover({ended, ended});
          wait.until.push_back({target, ended});
        }
        lives_[waiter].span.cover(wait.span);
        lives_[waiter].waits.push_back(std::move(wait));
      });
    }
  }

  /// An edge says when a wait ended. It began with the system call that it ends, or else with the pause.
  void addRecordedWakeUps() {
    std::map<ThreadId, const Lane*> systemCalls;
    for (const TrackId track : trace_.tracksOf(TrackKind::SystemCalls))
      systemCalls[trace_.key(track).thread] = trace_.tracks[track].lanes.data();
    for (const Edge& edge : trace_.edges) {
      const ThreadId waker = trace_.key(edge.from.track).thread;
      const ThreadId waiter = trace_.key(edge.to.track).thread;
      if (waker == ThreadId::None || !isFollowed(waiter) || waker == waiter || edge.from.time > edge.to.time ||
          edge.from.time < trace_.span.begin)
        continue;
      TimeRange span{lives_[waiter].pauseAround(edge.to.time - 1).begin, edge.to.time};
      if (lives_[waiter].pauseAround(edge.to.time - 1).empty()) continue;
      if (const Lane* blocked = systemCalls[waiter]) {
        if (const IndexRange at = blocked->within({span.end - 1, span.end}); !at.empty())
          span.begin = std::max(span.begin, (*blocked)[at.first].start);
      }
      lives_[waker].span.cover({edge.from.time, edge.from.time});
      lives_[waiter].waits.push_back({span, {{waker, edge.from.time}}, edge.basis});
    }
  }

  void widenToRecordedLifetime(ThreadId id) {
    TimeRange& span = lives_[id].span;
    const Time end = trace_.isMain(id) ? trace_.catalog.processes[thread(id).process].end : thread(id).end;
    if (thread(id).start != kNoTime) span.begin = std::min(span.begin, std::max(thread(id).start, trace_.span.begin));
    if (end != kNoTime) span.end = std::max(span.end, std::min(end, trace_.span.end));
  }

  void findStarter(ThreadId id, ThreadId main) {
    ThreadId parent = byTid(id, thread(id).parentTid);
    if (!isFollowed(parent)) parent = main;
    const TimeRange parentSpan = lives_[parent].span;
    if (parent != id && lives_[id].span.begin > parentSpan.begin)
      lives_[id].startedBy = Cue{parent, std::min(lives_[id].span.begin - 1, parentSpan.end)};
  }

  /// Of two waits that overlap, the later keeps only what the earlier leaves. What was recorded is never cut.
  static void putWaitsInOrder(ThreadLife& life) {
    std::ranges::stable_sort(life.waits, {}, [](const ThreadWait& wait) { return wait.span.end; });
    std::vector<ThreadWait> kept;
    for (ThreadWait& wait : life.waits) {
      while (!kept.empty() && kept.back().basis > wait.basis && kept.back().span.end > wait.span.begin) kept.pop_back();
      if (!kept.empty()) wait.span.begin = std::max(wait.span.begin, kept.back().span.end);
      kept.push_back(std::move(wait));
    }
    life.waits = std::move(kept);
  }

  const Trace& trace_;
  ThreadLives& lives_;
  CpuShares shares_;
  std::map<std::pair<ProcessId, std::uint64_t>, ThreadId> idsByTid_;
};

}  // namespace

TimeRange ThreadLife::pauseAround(Time time) const {
  TimeRange pause = span;
  if (calls != nullptr) {
    const std::size_t next = calls->countBefore(time + 1);
    if (next > 0) pause.begin = (*calls)[next - 1].end();
    if (next < calls->size()) pause.end = (*calls)[next].start;
  }
  return pause.contains(time) ? pause : TimeRange();
}

ThreadLives::ThreadLives(const Analysis& analysis) : IdVector(analysis.trace().catalog.threads.size()) {
  LifeFinder(analysis.trace(), *this).find();
}

}  // namespace kernlane
