// Rules about how threads call CUDA: device-sync-in-loop, allocation-in-loop, failed-calls and api-contention.

#include <fmt/format.h>

#include "model/analysis/rules/rule.h"
#include "model/analysis/totals/summary.h"
#include "model/records/units.h"

namespace kernlane::rules {
namespace {

/// Launches vary by themselves, so it takes many that are at least twice as slow.
constexpr std::int64_t kLeastContendedCalls = 100;
constexpr Duration kContendedFactor = 2;
constexpr std::size_t kEnoughSamples = 100'000;

/// A change in which a thread's calls that are `gone` neither cost nor wait.
template <class Gone>
Change without(ThreadId thread, Gone gone) {
  return {.effect =
              [gone](const Node& node, Outlook) {
                return !node.isWork() && gone(node) ? Effect{.kept = 0, .dropsWait = true} : Effect();
              },
          .threads = {thread}};
}

const char* howOften(const Evidence& evidence, std::int64_t times) {
  const Duration step = evidence.analysis.fact<Steps>().usual;
  // The first and the last may not count.
  return step == 0 || times + 2 >= evidence.length / step ? "every round" : "in some rounds";
}

class DeviceSyncInLoop : public Watcher {
 public:
  explicit DeviceSyncInLoop(const Evidence& evidence) : evidence_(evidence), loops_(evidence.lives.size()) {}

  void see(std::span<const Node* const> calls, std::span<const Node* const>) override {
    for (const Node* call : calls) {
      Loop& loop = loops_[call->thread];
      if (call->role == Role::DeviceWait) {
        loop.unanswered = *call;
      } else if (call->issues && loop.unanswered) {
        loop.waits.add(evidence_.tape, *loop.unanswered);
        loop.lastCounted = std::exchange(loop.unanswered, std::nullopt)->start;
      }
    }
  }

  std::vector<Suspect> conclude() override {
    const Trace& trace = evidence_.trace;
    std::vector<Suspect> suspects;
    for (const ThreadId thread : loops_.ids()) {
      const Cases& waits = loops_[thread].waits;
      if (waits.tally.count < kLeastRounds) continue;
      suspects.push_back(
          {waits.support(
               {.rule = "device-sync-in-loop",
                .thread = thread,
                .subject = waits.exampleName(trace).full,
                .title = fmt::format("{} waits for the whole GPU {}", subjectOf(trace, thread),
                                     howOften(evidence_, waits.tally.count)),
                .detail = fmt::format("It waits {} times, for {} in all, and cannot queue the next work meanwhile.",
                                      formatCount(waits.tally.count), formatDuration(waits.tally.total)),
                .advice = "Wait only where the CPU needs a result, and then on that stream or an event.",
                .move = fmt::format("take {} out of the loop", waits.exampleName(trace).full)}),
           without(thread, [until = loops_[thread].lastCounted](const Node& call) {
             return call.role == Role::DeviceWait && call.start <= until;
           })});
    }
    return suspects;
  }

 private:
  struct Loop {
    Cases waits;
    std::optional<Node> unanswered;  ///< Counts once the thread goes on to issue more work.
    Time lastCounted = kNoTime;
  };
  const Evidence& evidence_;
  IdVector<ThreadId, Loop> loops_;
};

class AllocationInLoop : public Watcher {
 public:
  explicit AllocationInLoop(const Evidence& evidence) : evidence_(evidence), loops_(evidence.lives.size()) {}

  void see(std::span<const Node* const> calls, std::span<const Node* const>) override {
    for (const Node* call : calls) {
      Loop& loop = loops_[call->thread];
      loop.hasIssued |= call->issues;
      if (!managesMemory(call->role)) continue;
      if (call->role != Role::Allocate) {
        loop.hasFreed = true;
        loop.from = std::min(loop.from, call->start);
      } else if (std::exchange(loop.hasFreed, false) && std::exchange(loop.hasIssued, false)) {
        ++loop.rounds;
      }
      if (call->start >= loop.from) loop.calls.add(evidence_.tape, *call);
    }
  }

  std::vector<Suspect> conclude() override {
    const Trace& trace = evidence_.trace;
    std::vector<Suspect> suspects;
    for (const ThreadId thread : loops_.ids()) {
      const Loop& loop = loops_[thread];
      if (loop.rounds < kLeastRounds) continue;
      suspects.push_back(
          {loop.calls.support(
               {.rule = "allocation-in-loop",
                .thread = thread,
                .subject = loop.calls.exampleName(trace).full,
                .title = fmt::format("{} allocates and frees {}", subjectOf(trace, thread),
                                     howOften(evidence_, loop.rounds)),
                .detail = fmt::format("{} to allocate or free take {}, and a free can wait for the whole GPU.",
                                      countOf(loop.calls.tally.count, "call"), formatDuration(loop.calls.tally.total)),
                .advice = "Allocate once and reuse the memory, or use cudaMallocAsync and its pool.",
                .move = "allocate once, outside the loop"}),
           without(thread,
                   [from = loop.from](const Node& call) { return managesMemory(call.role) && call.start >= from; })});
    }
    return suspects;
  }

 private:
  struct Loop {
    Cases calls;
    std::int64_t rounds = 0;
    bool hasFreed = false;
    bool hasIssued = false;
    Time from = kTimeLimit;  ///< The first free: what came before it is needed even after the fix.
  };
  const Evidence& evidence_;
  IdVector<ThreadId, Loop> loops_;
};

class ApiContention : public Watcher {
 public:
  explicit ApiContention(const Evidence& evidence)
      : evidence_(evidence), threads_(evidence.lives.size()), inDriver_(evidence.trace.catalog.processes.size()) {}

  void see(std::span<const Node* const> calls, std::span<const Node* const>) override {
    for (const Node* call : calls) {
      if (!call->enters || isWait(call->role)) continue;
      Latest& latest = inDriver_[evidence_.process(*call)];
      const bool overlaps = latest.thread != call->thread && latest.span.end > call->start;
      if (overlaps && latest.isLaunch) threads_[latest.thread].mark(latest.index);
      const bool isLaunch = call->role == Role::Launch && call->issues;
      if (overlaps && isLaunch) threads_[call->thread].mark(call->index);
      if (call->end <= latest.span.end) continue;
      if (latest.isLaunch && !latest.isContended && !overlaps && alone_.size() < kEnoughSamples)
        alone_.push_back(latest.span.length());
      latest = {call->span(), call->thread, call->index, isLaunch, overlaps};
    }
  }

  std::vector<Suspect> conclude() override {
    if (std::ssize(alone_) < kLeastRounds) return {};
    const Trace& trace = evidence_.trace;
    const Duration usual = medianOf(alone_);
    const auto all = std::make_shared<const IdVector<ThreadId, Contended>>(std::move(threads_));
    Cases cases;
    std::pair<Duration, ThreadId> worst(0, ThreadId::None);
    for (const ThreadId thread : all->ids()) {
      const Tape::Row& row = evidence_.tape.rows[indexOf(thread)];
      const Duration before = cases.tally.total;
      for (std::uint32_t i = 0; i < (*all)[thread].calls.size(); ++i) {
        if (!(*all)[thread].holds(i)) continue;
        if (const Event call = (*row.lane)[i]; call.duration > kContendedFactor * usual)
          cases.add(call.span(), EventRef{row.track, 0, i}, call.duration - usual);
      }
      if (cases.tally.total - before > worst.first) worst = {cases.tally.total - before, thread};
    }
    if (cases.tally.count < kLeastContendedCalls) return {};
    return {
        {cases.support({.rule = "api-contention",
                        .thread = worst.second,
                        .subject = cases.exampleName(trace).full,
                        .title = fmt::format("Threads slow one another's launches, those of {} most",
                                             labelOf(trace, worst.second)),
                        .detail = fmt::format(
                            "A launch takes {} alone, but {} took over twice that while another thread "
                            "was in CUDA, which cost {}.",
                            formatDuration(usual), formatCount(cases.tally.count), formatDuration(cases.tally.total)),
                        .advice = "Threads share the driver's locks: launch from one thread, or launch graphs.",
                        .move = "launch from one thread"}),
         Change{.effect = [all, usual](const Node& node, Outlook) {
           const bool isSlowed = node.isCall() && (*all)[node.thread].holds(node.index);
           return isSlowed ? Effect{.kept = std::min(1.0, shareOf(usual, node.duration()))} : Effect();
         }}}};
  }

 private:
  struct Contended {
    static constexpr std::size_t kStride = 4096;
    std::vector<bool> calls;
    bool holds(std::uint32_t index) const { return index < calls.size() && calls[index]; }
    void mark(std::uint32_t index) {
      if (index >= calls.size()) calls.resize(std::size_t{index} + kStride);
      calls[index] = true;
    }
  };
  /// Of a process's calls so far, the one that ends last.
  struct Latest {
    TimeRange span = TimeRange::none();
    ThreadId thread = ThreadId::None;
    std::uint32_t index = 0;
    bool isLaunch = false;
    bool isContended = false;
  };
  const Evidence& evidence_;
  IdVector<ThreadId, Contended> threads_;
  IdVector<ProcessId, Latest> inDriver_;
  std::vector<Duration> alone_;
};

}  // namespace

std::unique_ptr<Watcher> deviceSyncInLoop(const Evidence& evidence) {
  return std::make_unique<DeviceSyncInLoop>(evidence);
}
std::unique_ptr<Watcher> allocationInLoop(const Evidence& evidence) {
  return std::make_unique<AllocationInLoop>(evidence);
}
std::unique_ptr<Watcher> apiContention(const Evidence& evidence) { return std::make_unique<ApiContention>(evidence); }

std::vector<Suspect> failedCalls(const Analysis& analysis) {
  const Trace& trace = analysis.trace();
  std::vector<Suspect> suspects;
  for (const TrackTally& calls : tallyInScope(analysis, TrackKind::Calls)) {
    const std::uint32_t result = trace.catalog.descriptors[calls.descriptor].result;
    const std::string& name = trace.name(calls.descriptor).full;
    if (result == 0 || answersThroughResult(name)) continue;
    const EventRef example = *findLongest(trace, calls, analysis.scope().range);
    // A failure within another call is that call's own business.
    if (example.lane != 0) continue;
    const ThreadId thread = trace.key(calls.track).thread;
    Change fix = without(thread, [id = calls.descriptor](const Node& call) { return call.descriptor == id; });
    fix.during = {analysis.window()};
    suspects.push_back({Cases{calls.tally, trace.event(example).span(), example}.support(
                            {.rule = "failed-calls",
                             .thread = thread,
                             .subject = name,
                             .title = fmt::format("{} fails", name),
                             .detail = fmt::format("On {}, {} returned error {}.", labelOf(trace, thread),
                                                   countOf(calls.tally.count, "call"), result),
                             .advice = "Check the result: the work that was asked for did not happen.",
                             .move = fmt::format("find out why {} fails", name)}),
                        std::move(fix)});
  }
  return suspects;
}

}  // namespace kernlane::rules
