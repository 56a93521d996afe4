// Rules about how threads call CUDA: device-sync-in-loop, allocation-in-loop, failed-calls and api-contention.

#include <fmt/format.h>

#include "model/analysis/rules/rule.h"
#include "model/analysis/summary.h"
#include "model/records/units.h"

namespace kernlane::rules {
namespace {

constexpr std::int64_t kLeastRounds = 10;
constexpr std::int64_t kLeastContendedCalls = 100;

/// A change in which the calls that are `gone` neither cost nor wait.
template <class Gone>
Change without(Gone gone) {
  return {.cost = [gone](const Step& step, Duration part) { return gone(step) ? 0 : part; }, .dropsWait = gone};
}

}  // namespace

std::vector<Suspect> deviceSyncInLoop(const Evidence& evidence) {
  struct Loop {
    Cases waits;
    const Step* unanswered = nullptr;  ///< Counts once the thread goes on to issue more work.
    Time lastCounted = kNoTime;
  };
  IdVector<ThreadId, Loop> loops(evidence.steps.byThread.size());
  for (const Step& step : evidence.steps.all) {
    if (step.call == kNone || step.end < evidence.window.begin) continue;
    Loop& loop = loops[step.thread];
    if (step.role == Role::DeviceWait) {
      loop.unanswered = &step;
    } else if (loop.unanswered != nullptr && !evidence.workload.issuedBy(step.call).empty()) {
      loop.waits.add(evidence.call(*loop.unanswered));
      loop.lastCounted = std::exchange(loop.unanswered, nullptr)->start;
    }
  }
  std::vector<Suspect> suspects;
  for (const ThreadId thread : loops.ids()) {
    const Cases& waits = loops[thread].waits;
    if (waits.tally.count < kLeastRounds) continue;
    suspects.push_back(
        {waits.support(
             {.rule = "device-sync-in-loop",
              .thread = thread,
              .subject = waits.exampleName(evidence.trace).full,
              .title = fmt::format("{} waits for the whole GPU every round", evidence.label(thread)),
              .detail = fmt::format("It waits {} times, for {} in all, and cannot queue the next work meanwhile.",
                                    formatCount(waits.tally.count), formatDuration(waits.tally.total)),
              .advice = "Wait only where the CPU needs a result, and then on that stream or an event."}),
         without([thread, until = loops[thread].lastCounted](const Step& step) {
           return step.thread == thread && step.role == Role::DeviceWait && step.start <= until;
         })});
  }
  return suspects;
}

std::vector<Suspect> allocationInLoop(const Evidence& evidence) {
  struct Loop {
    Cases calls;
    std::int64_t rounds = 0;
    bool hasFreed = false;
    Time from = kTimeLimit;  ///< The first free: what came before it is needed even after the fix.
  };
  IdVector<ThreadId, Loop> loops(evidence.steps.byThread.size());
  for (const Step& step : evidence.steps.all) {
    if ((step.role != Role::Allocate && step.role != Role::Free) || step.end < evidence.window.begin) continue;
    Loop& loop = loops[step.thread];
    if (step.role == Role::Free && step.start >= evidence.steps.firstIssue[evidence.process(step)]) {
      loop.hasFreed = true;
      loop.from = std::min(loop.from, step.start);
    } else if (step.role == Role::Allocate && std::exchange(loop.hasFreed, false)) {
      ++loop.rounds;
    }
    if (step.start >= loop.from) loop.calls.add(evidence.call(step));
  }
  std::vector<Suspect> suspects;
  for (const ThreadId thread : loops.ids()) {
    const Loop& loop = loops[thread];
    if (loop.rounds < kLeastRounds) continue;
    suspects.push_back(
        {loop.calls.support(
             {.rule = "allocation-in-loop",
              .thread = thread,
              .subject = loop.calls.exampleName(evidence.trace).full,
              .title = fmt::format("{} allocates and frees every round", evidence.label(thread)),
              .detail = fmt::format("{} to allocate or free take {}, and each free waits for the whole GPU.",
                                    countOf(loop.calls.tally.count, "call"), formatDuration(loop.calls.tally.total)),
              .advice = "Allocate once and reuse the memory, or use cudaMallocAsync and its pool."}),
         without([thread, from = loop.from](const Step& step) {
           return step.thread == thread && (step.role == Role::Allocate || step.role == Role::Free) &&
                  step.start >= from;
         })});
  }
  return suspects;
}

std::vector<Suspect> failedCalls(const Evidence& evidence) {
  const Trace& trace = evidence.trace;
  IdVector<DescriptorId, char> failed;
  for (const Descriptor& descriptor : trace.catalog.descriptors) {
    // Queries and look-ups answer "no" through their result.
    const std::string& name = trace.catalog.strings[descriptor.name];
    failed.push_back(descriptor.result != 0 && name.find("Query") == std::string::npos &&
                     name.find("Get") == std::string::npos && name.find("Peek") == std::string::npos);
  }
  std::map<std::pair<ThreadId, DescriptorId>, Cases> failures;
  for (const Call& call : evidence.workload.calls) {
    if (failed[call.descriptor] != 0 && call.end >= evidence.window.begin)
      failures[{call.thread, call.descriptor}].add(call);
  }
  std::vector<Suspect> suspects;
  for (const auto& [key, cases] : failures) {
    const std::string& name = trace.name(key.second).full;
    suspects.push_back({cases.support({.rule = "failed-calls",
                                       .thread = key.first,
                                       .subject = name,
                                       .title = fmt::format("{} fails", name),
                                       .detail = fmt::format("On {}, {} returned error {}.", evidence.label(key.first),
                                                             countOf(cases.tally.count, "call"),
                                                             trace.catalog.descriptors[key.second].result),
                                       .advice = "Check the result: the work that was asked for did not happen."}),
                        without([&evidence, key](const Step& step) {
                          return step.thread == key.first && step.role != Role::StartUp &&
                                 evidence.call(step).descriptor == key.second;
                        })});
  }
  return suspects;
}

std::vector<Suspect> apiContention(const Evidence& evidence) {
  constexpr std::size_t kEnoughSamples = 100'000;
  const std::vector<Step>& steps = evidence.steps.all;
  const auto contended = std::make_shared<std::vector<bool>>(steps.size());
  IdVector<ProcessId, const Step*> inDriver(evidence.trace.catalog.processes.size(), nullptr);
  std::vector<Duration> alone;
  for (std::uint32_t i = 0; i < steps.size(); ++i) {
    const Step& step = steps[i];
    if (step.call == kNone || isWait(step.role) || !evidence.graph.awaitedBy(i).empty()) continue;
    const Step*& other = inDriver[evidence.process(step)];
    if (other != nullptr && other->thread != step.thread && other->end > step.start) {
      (*contended)[i] = (*contended)[other - steps.data()] = true;
    }
    if (other == nullptr || step.end > other->end) other = &step;
  }
  const auto isPlainLaunch = [&](std::uint32_t i) {
    return steps[i].role == Role::Launch && evidence.graph.awaitedBy(i).empty() &&
           evidence.soleOperation(steps[i]) != nullptr;
  };
  for (std::uint32_t i = 0; i < steps.size() && alone.size() < kEnoughSamples; ++i) {
    if (!(*contended)[i] && isPlainLaunch(i)) alone.push_back(steps[i].duration());
  }
  if (std::ssize(alone) < kLeastRounds) return {};
  const Duration usual = medianOf(alone);

  IdVector<ThreadId, Cases> delays(evidence.steps.byThread.size());
  for (std::uint32_t i = 0; i < steps.size(); ++i) {
    if ((*contended)[i] && isPlainLaunch(i) && steps[i].duration() / 2 > usual) {
      delays[steps[i].thread].add(evidence.call(steps[i]), steps[i].duration() - usual);
    }
  }
  std::vector<Suspect> suspects;
  for (const ThreadId thread : delays.ids()) {
    const Cases& cases = delays[thread];
    if (cases.tally.count < kLeastContendedCalls) continue;
    suspects.push_back(
        {cases.support({.rule = "api-contention",
                        .thread = thread,
                        .subject = cases.exampleName(evidence.trace).full,
                        .title = fmt::format("Other threads slow the launches of {}", evidence.label(thread)),
                        .detail = fmt::format(
                            "A launch takes {} alone, but {} took over twice that while another thread "
                            "was in CUDA, which cost {}.",
                            formatDuration(usual), formatCount(cases.tally.count), formatDuration(cases.tally.total)),
                        .advice = "Threads share the driver's locks: launch from one thread, or launch graphs."}),
         Change{.cost = [&steps, contended, thread, usual](const Step& step, Duration part) {
           const bool isSlowed =
               step.thread == thread && step.role == Role::Launch && (*contended)[&step - steps.data()];
           return isSlowed ? std::min(part, usual) : part;
         }}});
  }
  return suspects;
}

}  // namespace kernlane::rules
