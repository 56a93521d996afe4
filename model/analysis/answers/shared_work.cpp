#include "model/analysis/answers/shared_work.h"

#include "model/analysis/answers/pool_work.h"
#include "model/analysis/threads/pools.h"
#include "model/analysis/threads/thread_lives.h"
#include "model/records/units.h"
#include "model/trace/wakers.h"

namespace kernlane {
namespace {

/// With less of a function's time within a task, a thread only happens to be in it meanwhile.
constexpr double kLeastShareWithin = 0.5;
/// Work is shared out about evenly. A thread with less may be another stage that uses the same function.
constexpr double kLeastShareOfPeer = 0.75;

class Samples {
 public:
  Samples(const Trace& trace, ThreadId thread, const Stretches& during)
      : trace_(trace), lane_(trace.laneOf(TrackKind::Hotspots, thread)), during_(during) {}

  Duration total() const {
    Duration time = 0;
    for (const TimeRange stretch : during_) time += lane_ != nullptr ? lane_->busyTime(stretch) : 0;
    return time;
  }

  Stretches timeIn(const std::set<NameId>& functions) const {
    Stretches found;
    forEach([&](NameId function, TimeRange span) {
      if (functions.contains(function)) extend(found, span);
    });
    return found;
  }

  std::set<NameId> functionsMostlyWithin(const Stretches& stretches) const {
    StretchCursor cursor(stretches);
    std::map<NameId, std::pair<Duration, Duration>> times;
    forEach([&](NameId function, TimeRange span) {
      times[function].first += cursor.timeIn(span);
      times[function].second += span.length();
    });
    std::set<NameId> functions;
    for (const auto& [function, time] : times) {
      if (shareOf(time.first, time.second) >= kLeastShareWithin) functions.insert(function);
    }
    return functions;
  }

 private:
  template <class Visit>
  void forEach(Visit visit) const {
    if (lane_ == nullptr) return;
    for (const TimeRange stretch : during_) {
      lane_->forEach(lane_->within(stretch), [&](std::size_t, const Event& sample) {
        visit(trace_.nameIds[sample.descriptor], sample.span().clippedTo(stretch));
      });
    }
  }

  const Trace& trace_;
  const Lane* lane_;
  const Stretches& during_;
};

/// The threads of another pool that started a pool's members, or were started by them.
struct Relatives {
  std::map<ThreadId, ThreadId> members;  ///< For each, the member that it may work with.
  bool areOneTeam = false;
};

/// By their own pool's first thread.
std::map<ThreadId, Relatives> relativesOf(const Analysis& analysis, ThreadId busiest) {
  const auto& threads = analysis.trace().catalog.threads;
  const auto& pools = analysis.fact<Pools>();
  const auto isMember = [&](ThreadId id) { return std::ranges::binary_search(pools.of(busiest), id); };
  const Wakers wakers(analysis.trace());
  std::map<ThreadId, Relatives> found;
  for (const ThreadId child : threads.ids()) {
    const ThreadId parent = wakers.parentOf(child);
    if (parent == ThreadId::None || threads[parent].process != threads[child].process ||
        isMember(parent) == isMember(child))
      continue;
    const auto [member, other] = isMember(child) ? std::pair(child, parent) : std::pair(parent, child);
    Relatives& relatives = found[pools.of(other).front()];
    if (member == busiest || !relatives.members.contains(other)) relatives.members[other] = member;
    relatives.areOneTeam |= analysis.fact<ThreadLives>()[child].isTeamsWorker;
  }
  return found;
}

/// A general helper is also in the samples of threads that use it for other ends.
std::set<NameId> withoutHelpers(const Trace& trace, const Task& task) {
  std::set<NameId> functions = task.sampled;
  std::erase_if(functions, [&](NameId name) {
    return std::ranges::none_of(
        task.functions, [&](const Task::Function& each) { return each.place.function == trace.names[name].brief; });
  });
  return functions;
}

/// As if those that are started one after another were one thread.
Duration timeOfEach(const Analysis& analysis, const SharedWork& pool) {
  std::vector<ThreadId> members;
  Duration time = 0;
  for (const auto& [member, stretches] : pool) members.push_back(member), time += lengthOf(stretches);
  return time / membersAtOnce(analysis, members);
}

}  // namespace

Stretches timeAt(const Trace& trace, ThreadId thread, const Task& task, const Stretches& during) {
  return Samples(trace, thread, during).timeIn(task.sampled);
}

SharedWork sharedWorkOf(const Analysis& analysis, ThreadId busiest, const Task& task, const Stretches& during) {
  const auto samplesOf = [&](ThreadId id) { return Samples(analysis.trace(), id, during); };
  const std::set<NameId> named = withoutHelpers(analysis.trace(), task);
  SharedWork own;
  SharedWork shared;
  for (const auto& [first, relatives] : relativesOf(analysis, busiest)) {
    Duration work = 0;
    for (const ThreadId id : std::views::keys(relatives.members)) work += samplesOf(id).total();
    if (shareOf(work, samplesOf(busiest).total()) < kLeastShareOfWorker) continue;
    if (own.empty()) {
      for (const ThreadId id : analysis.fact<Pools>().of(busiest)) own[id] = timeAt(analysis.trace(), id, task, during);
    }
    SharedWork theirs;
    for (const auto& [id, member] : relatives.members) {
      std::set<NameId> functions = named;
      if (relatives.areOneTeam) functions.merge(samplesOf(id).functionsMostlyWithin(own[member]));
      theirs[id] = samplesOf(id).timeIn(functions);
    }
    const double least = relatives.areOneTeam ? kLeastShareOfWorker : kLeastShareOfPeer;
    if (shareOf(timeOfEach(analysis, theirs), timeOfEach(analysis, own)) >= least) shared.merge(theirs);
  }
  return shared;
}

SharedWork colleaguesAt(const Analysis& analysis, ThreadId thread, const Task& task, const Stretches& during) {
  SharedWork all = sharedWorkOf(analysis, thread, task, during);
  for (const ThreadId id : analysis.fact<Pools>().of(thread)) {
    if (id != thread) all[id] = timeAt(analysis.trace(), id, task, during);
  }
  return all;
}

}  // namespace kernlane
