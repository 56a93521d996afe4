#include "model/analysis/steps.h"

#include <algorithm>

#include <queue>

namespace kernlane {
namespace {

/// Yields one thread's steps in order: its calls, interleaved with the few steps that are not calls.
class StepSource {
 public:
  StepSource(const Analysis& analysis, ThreadId thread, const ThreadLife& life, const std::vector<Time>& signals)
      : workload_(&analysis.workload()), calls_(workload_->callsOf(thread)) {
    for (const ThreadWait& wait : life.waits)
      others_.push_back({wait.span.begin, wait.span.end, kNone, kNone, thread, Role::Join});
    for (Time time : signals) {
      // A signal given during another step moves to just before it.
      const IndexRange before = workload_->callsOf(thread, {-kTimeLimit, time});
      if (!before.empty() && workload_->calls[before.last - 1].end > time)
        time = workload_->calls[before.last - 1].start;
      const auto wait = std::ranges::upper_bound(life.waits, time, {}, [](const ThreadWait& w) { return w.span.end; });
      if (wait != life.waits.end()) time = std::min(time, wait->span.begin);
      time = std::clamp(time, life.span.begin, life.span.end);
      others_.push_back({time, time, kNone, kNone, thread, Role::Signal});
    }
    others_.push_back({life.span.begin, life.span.begin, kNone, kNone, thread, Role::Begin});
    others_.push_back({life.span.end, life.span.end, kNone, kNone, thread, Role::End});
    std::ranges::sort(others_, std::greater(), [](const Step& step) { return std::pair(step.start, step.role); });
  }

  bool done() const { return others_.empty(); }
  Time nextStart() const { return callIsNext() ? workload_->calls[calls_.first].start : others_.back().start; }
  Step take(const IdVector<DescriptorId, Role>& roles) {
    if (callIsNext()) {
      const Call& call = workload_->calls[calls_.first];
      return {call.start, call.end,    static_cast<std::uint32_t>(calls_.first++),
              kNone,      call.thread, roles[call.descriptor]};
    }
    const Step step = others_.back();
    others_.pop_back();
    return step;
  }

 private:
  bool callIsNext() const {
    return !calls_.empty() && (others_.size() == 1 || workload_->calls[calls_.first].start < others_.back().start);
  }

  const Workload* workload_;
  IndexRange calls_;
  std::vector<Step> others_;  ///< The last first.
};

}  // namespace

Steps::Steps(const Analysis& analysis)
    : lives(threadLives(analysis)), byThread(analysis.trace().catalog.threads.size()) {
  merge(analysis);
  markStartUp(analysis);
  tieThreads();
}

void Steps::merge(const Analysis& analysis) {
  const Catalog& catalog = analysis.trace().catalog;
  IdVector<DescriptorId, Role> roles;
  for (const Descriptor& descriptor : catalog.descriptors) {
    roles.push_back(descriptor.kind == EventKind::Call ? roleOf(catalog.strings[descriptor.name]) : Role::OtherCall);
  }
  std::map<ThreadId, std::vector<Time>> signals;
  std::size_t count = analysis.workload().calls.size();
  for (const auto& [thread, life] : lives) {
    if (life.startedBy) signals[life.startedBy->thread].push_back(life.startedBy->time);
    for (const ThreadWait& wait : life.waits) {
      for (const Cue& cue : wait.until) signals[cue.thread].push_back(cue.time);
      count += 1 + wait.until.size();
    }
  }
  all.reserve(count + 3 * lives.size());

  std::vector<StepSource> sources;
  // At one instant the youngest thread goes first, so that its end comes before what its joiner does next.
  using Turn = std::tuple<Time, Time, std::size_t>;
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> turns;
  for (const auto& [thread, life] : lives) {
    sources.emplace_back(analysis, thread, life, signals[thread]);
    turns.emplace(life.span.begin, -(life.startedBy ? life.span.begin : -kTimeLimit), sources.size() - 1);
  }
  while (!turns.empty()) {
    Turn turn = turns.top();
    turns.pop();
    StepSource& source = sources[std::get<2>(turn)];
    do {
      Step step = source.take(roles);
      std::vector<std::uint32_t>& own = byThread[step.thread];
      if (!own.empty()) step.previous = own.back();

      own.push_back(static_cast<std::uint32_t>(all.size()));
      all.push_back(step);
      if (!source.done()) std::get<0>(turn) = source.nextStart();
    } while (!source.done() && (turns.empty() || turn < turns.top()));
    if (!source.done()) turns.push(turn);
  }
}

/// The runtime makes a context inside whichever call comes first, so that call is known only by being slow and early.
void Steps::markStartUp(const Analysis& analysis) {
  constexpr Duration kContextAtLeast = 20 * kMillisecond;
  const Trace& trace = analysis.trace();
  const Workload& workload = analysis.workload();
  IdVector<DeviceId, Time> firstOnDevice(trace.catalog.devices.size(), kTimeLimit);
  IdVector<ProcessId, Time> firstKernel(trace.catalog.processes.size(), kTimeLimit);
  for (const Operation& operation : workload.operations) {
    const TrackKey& key = trace.key(operation.ref.track);
    const Time issued = operation.call == kNone ? operation.start : workload.calls[operation.call].start;
    firstOnDevice[key.device] = std::min(firstOnDevice[key.device], issued);
    if (trace.catalog.descriptors[operation.descriptor].kind == EventKind::Kernel)
      firstKernel[key.process] = std::min(firstKernel[key.process], issued);
  }
  firstIssue.assign(trace.catalog.processes.size(), kTimeLimit);
  startedUp.assign(trace.catalog.processes.size(), -kTimeLimit);
  IdVector<ProcessId, std::vector<Time>> contextsDue(trace.catalog.processes.size());
  for (const DeviceId device : trace.catalog.devices.ids()) {
    const ProcessId process = trace.catalog.devices[device].process;
    // Uploading a model is still setting up, so the first kernel counts if there is one.
    firstIssue[process] = firstKernel[process] != kTimeLimit ? firstKernel[process]
                                                             : std::min(firstIssue[process], firstOnDevice[device]);
    if (firstOnDevice[device] != kTimeLimit) contextsDue[process].push_back(firstOnDevice[device]);
  }
  for (std::vector<Time>& due : contextsDue) {
    if (due.empty()) due.push_back(kTimeLimit);
    std::ranges::sort(due, std::greater());
  }
  const bool seesTheStart = analysis.window().begin <= trace.span.begin;
  for (Step& step : all) {
    if (step.call == kNone || (step.duration() < kContextAtLeast && step.role != Role::StartUp)) continue;
    const ProcessId process = trace.catalog.threads[step.thread].process;
    std::vector<Time>& due = contextsDue[process];
    while (!due.empty() && due.back() < step.start) due.pop_back();
    const bool waitsForOne = step.start < startedUp[process];
    const bool makesOne = !waitsForOne && !due.empty() && (seesTheStart || workload.calls[step.call].ref.index == 0);
    if (!waitsForOne && !makesOne && step.role != Role::StartUp) continue;
    const bool isDriverStart = trace.name(workload.calls[step.call].descriptor).full == "cuInit";
    if (makesOne && step.duration() >= kContextAtLeast && !isDriverStart) due.pop_back();
    step.role = Role::StartUp;
    if (makesOne) startedUp[process] = step.end;
  }
}

void Steps::tieThreads() {
  const auto firstFrom = [&](ThreadId thread, Time time) {
    return std::ranges::lower_bound(byThread[thread], time, {}, [&](std::uint32_t i) { return all[i].start; });
  };
  const auto tie = [&](std::uint32_t waiter, std::uint32_t before, const Cue& cue) {
    const std::vector<std::uint32_t>& theirs = byThread[cue.thread];
    auto signal = firstFrom(cue.thread, std::max(cue.time, all[theirs.front()].start) + 1);
    while (signal != theirs.begin()) {
      --signal;
      if (all[*signal].role == Role::Signal) break;
    }
    if (*signal < before) cues[waiter].push_back(*signal);
  };
  for (const auto& [thread, life] : lives) {
    if (life.startedBy) tie(byThread[thread].front(), byThread[thread].front(), *life.startedBy);
    for (const ThreadWait& wait : life.waits) {
      auto join = firstFrom(thread, wait.span.begin);
      while (all[*join].role != Role::Join) ++join;
      for (const Cue& cue : wait.until) tie(*join, join[1], cue);
    }
  }
}

}  // namespace kernlane
