// Rules about the cost of launching: launch-bound and tiny-launches.

#include <fmt/format.h>

#include <set>

#include "model/analysis/answers/bound.h"
#include "model/analysis/graph/latencies.h"
#include "model/analysis/rules/rule.h"
#include "model/records/units.h"

namespace kernlane::rules {
namespace {

/// With less of the path, or fewer launches on it, a graph is not worth its trouble.
constexpr double kLeastLaunchShare = 0.2;
constexpr std::int64_t kLeastLaunches = 30;
constexpr std::int64_t kLeastTinyLaunches = 500;

/// Some of a step always stays outside its graph: feeding it, and looking at its result. That is mostly the framework's
/// own work, of which a compiled language model keeps about a sixth. At worst twice as much is left as at best.
constexpr double kPausesLeftAtBest = 0.12;
constexpr double kCallsLeftAtBest = 0.05;
/// A graph's nodes follow one another sooner than launches do, and being traced lengthens a tiny kernel.
constexpr Duration kSavedPerNodeAtBest = kQueueLatency + 300;
constexpr Duration kSavedPerNodeAtWorst = kQueueLatency - 500;

/// The program as a graph, or fused: most of the launches and of the brief pauses between them go away.
Change asGraph(const Evidence& evidence, std::vector<ThreadId> threads) {
  const auto left = [](double atBest, Outlook outlook) { return outlook == Outlook::Best ? atBest : 2 * atBest; };
  const BriefPauses brief(evidence.analysis);
  return {.effect =
              [left, &trace = evidence.trace](const Node& node, Outlook outlook) {
                if (transferOf(trace, node) != nullptr) return Effect();
                if (!node.isWork())
                  return isPartOfLaunching(node.role) ? Effect{.kept = left(kCallsLeftAtBest, outlook)} : Effect();
                const bool isInGraph = trace.catalog.descriptors[node.descriptor].graphNode != 0;
                return Effect{.saved = isInGraph                  ? 0
                                       : outlook == Outlook::Best ? kSavedPerNodeAtBest
                                                                  : kSavedPerNodeAtWorst};
              },
          .pauseSaved =
              [left, brief, &trace = evidence.trace](const Node& node, TimeRange part, Outlook outlook) {
                if (!brief.comesBefore(node) || transferOf(trace, node) != nullptr) return Duration{0};
                return scaled(part.length(), 1 - left(kPausesLeftAtBest, outlook));
              },
          .threads = std::move(threads),
          .dependsOnOutlook = true};
}

struct Launching {
  Cases all;
  Cases launches;
  Duration between = 0;
  std::int64_t graphs = 0;
};

Launching launchingOf(const Evidence& evidence, ThreadId owner) {
  Launching sum;
  for (const PathAccount::Entry* entry : evidence.path) {
    if (entry->thread == ThreadId::None || evidence.lives[entry->thread].owner != owner ||
        boundOf(*entry) != Bound::Launch)
      continue;
    sum.all.add(*entry);
    if (entry->role == Role::Launch) sum.launches.add(*entry);
    if (entry->role == Role::Launch && entry->example &&
        launchesAGraph(evidence.trace.name(evidence.trace.event(*entry->example).descriptor).full))
      sum.graphs += entry->count;
    if (entry->isOwnTime()) sum.between += entry->time;
  }
  return sum;
}

class TinyLaunches : public Watcher {
 public:
  explicit TinyLaunches(const Evidence& evidence) : evidence_(evidence), threads_(evidence.lives.size()) {}

  void see(std::span<const Node* const>, std::span<const Node* const> work) override {
    for (const Node* node : work) {
      if (node->role != Role::Launch) continue;
      Launches& own = threads_[node->thread];
      if (std::exchange(own.lastCall, node->call) == node->call) continue;
      ++own.all;
      const Descriptor& kernel = evidence_.descriptor(node->descriptor);
      if (node->duration() >= kTinyKernel || kernel.kind != EventKind::Kernel || kernel.has(kUntimed) ||
          kernel.graphNode != 0)
        continue;
      own.tiny.add(node->span(), evidence_.tape.refOf(*node), node->issue.length());
      own.onGpu += node->duration();
      if (own.tiny.tally.count % kOneInSoMany == 1) ++own.counts[evidence_.trace.nameIds[node->descriptor]];
    }
  }

  std::vector<Suspect> conclude() override {
    const Trace& trace = evidence_.trace;
    std::vector<Suspect> suspects;
    for (const ThreadId thread : threads_.ids()) {
      const Launches& own = threads_[thread];
      const Tally& tiny = own.tiny.tally;
      if (tiny.count < kLeastTinyLaunches || tiny.count * 2 < own.all) continue;
      const NameId commonest =
          std::ranges::max_element(own.counts, {}, [](const auto& entry) { return entry.second; })->first;
      suspects.push_back(
          {own.tiny.support({.rule = "tiny-launches",
                             .thread = thread,
                             .subject = trace.names[commonest].brief,
                             .title = fmt::format("{} launches many tiny kernels", subjectOf(trace, thread)),
                             .detail = fmt::format("{} of under {} each run for {}, and take {} to launch.",
                                                   countOf(tiny.count, "kernel"), formatDuration(kTinyKernel),
                                                   formatDuration(own.onGpu), formatDuration(tiny.total)),
                             .advice = "Fuse them into fewer kernels, or capture them in a CUDA graph.",
                             .move = "fuse the tiny kernels, or capture them in a CUDA graph"}),
           asGraph(evidence_, {thread})});
    }
    return suspects;
  }

 private:
  /// Enough to find the commonest name. A prime does not fall in step with the program's loop.
  static constexpr std::int64_t kOneInSoMany = 31;

  struct Launches {
    Cases tiny;
    Duration onGpu = 0;
    std::int64_t all = 0;
    std::uint32_t lastCall = Node::kNoCall;
    std::map<NameId, std::int64_t> counts;
  };
  const Evidence& evidence_;
  IdVector<ThreadId, Launches> threads_;
};

}  // namespace

std::unique_ptr<Watcher> tinyLaunches(const Evidence& evidence) { return std::make_unique<TinyLaunches>(evidence); }

bool isLaunchBound(const Evidence& evidence, ThreadId owner) {
  const Launching sum = launchingOf(evidence, owner);
  return sum.launches.tally.count >= kLeastLaunches &&
         shareOf(sum.all.tally.total, evidence.length) >= kLeastLaunchShare;
}

std::vector<Suspect> launchBound(const Evidence& evidence) {
  const Trace& trace = evidence.trace;
  std::set<ThreadId> owners;
  for (const PathAccount::Entry* entry : evidence.path) {
    if (entry->role == Role::Launch) owners.insert(evidence.lives[entry->thread].owner);
  }
  std::vector<Suspect> suspects;
  std::set<std::vector<ThreadId>> teams;
  for (const ThreadId owner : owners) {
    if (!isLaunchBound(evidence, owner) || !teams.insert(evidence.teamOf(owner)).second) continue;
    const Launching sum = launchingOf(evidence, owner);
    const bool areGraphs = 2 * sum.graphs > sum.launches.tally.count;
    Finding finding = sum.launches.support(
        {.rule = "launch-bound",
         .thread = owner,
         .subject = sum.launches.exampleName(trace).full,
         .title = fmt::format("The GPU waits for {} to launch small {} one by one", labelOf(trace, owner),
                              areGraphs ? "graphs" : "kernels"),
         .detail = fmt::format("{} take {} of the critical path, {} each, of which {} is the time between calls.",
                               countOf(sum.launches.tally.count, "launch"), formatDuration(sum.all.tally.total),
                               formatDuration(sum.all.tally.total / sum.launches.tally.count),
                               formatShare(shareOf(sum.between, sum.all.tally.total))),
         .advice = "Capture the step in a CUDA graph (in PyTorch, torch.compile with mode=\"reduce-overhead\"), "
                   "fuse kernels, or give each more work with a larger batch.",
         .move = "capture the step in a CUDA graph, or fuse its kernels"});
    if (areGraphs) {
      finding.advice = "Put ten or more of them into one graph, or give each more work with a larger batch.";
      finding.move = "put more work into each graph";
    }
    finding.cost = sum.all.tally.total;
    suspects.push_back({std::move(finding), asGraph(evidence, evidence.teamOf(owner)), true});
  }
  return suspects;
}

}  // namespace kernlane::rules
