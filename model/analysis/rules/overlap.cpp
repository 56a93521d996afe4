// Rules about work that could run beside kernels, but does not: no-copy-compute-overlap and exposed-communication.

#include <fmt/format.h>

#include <numeric>

#include "model/analysis/ranks/exchanges.h"
#include "model/analysis/rules/rule.h"
#include "model/records/units.h"

namespace kernlane::rules {
namespace {

/// With less of either kind of work there is nothing to hide, and with more overlap the program already tries.
constexpr double kLeastShare = 0.1;
/// One upload and one download cannot be overlapped with what lies between them.
constexpr std::int64_t kLeastCopies = 4;
/// Some of it always depends on the kernels just before, and what runs together shares the GPU.
constexpr double kHiddenAtWorst = 0.5;

/// How one kind of work lies beside the other kernels on each GPU.
class Overlap : public Watcher {
 public:
  using Kinds = IdVector<DescriptorId, char>;
  Overlap(const Evidence& evidence, Kinds isOfKind)
      : evidence_(evidence),
        isOfKind_(std::make_shared<const Kinds>(std::move(isOfKind))),
        gpus_(evidence.trace.gpus.size()) {}

  void see(std::span<const Node* const>, std::span<const Node* const> work) override {
    for (const Node* node : work) {
      const bool isOfKind = (*isOfKind_)[node->descriptor] != 0;
      if (!isOfKind && evidence_.descriptor(node->descriptor).kind != EventKind::Kernel) continue;
      OnGpu& gpu = gpus_[evidence_.tape.gpuOf(*node)];
      if (isOfKind && node->duration() >= gpu.cases.tally.longest) gpu.thread = node->thread;
      if (isOfKind) gpu.cases.add(evidence_.tape, *node);
      (isOfKind ? gpu.ofKind : gpu.computing).add(node->span());
      gpu.either.add(node->span());
    }
  }

 protected:
  struct OnGpu {
    Cases cases;
    ThreadId thread = ThreadId::None;
    Coverage ofKind;
    Coverage computing;
    Coverage either;

    Duration together() const { return ofKind.total() + computing.total() - either.total(); }
    Duration lesser() const { return std::min(ofKind.total(), computing.total()); }
  };

  /// As much of it as there are kernels to hide it behind.
  Change hidden(GpuId gpu, bool isOnEveryGpu = false) const {
    const double share = shareOf(gpus_[gpu].lesser() - gpus_[gpu].together(), gpus_[gpu].ofKind.total());
    return {.effect =
                [&tape = evidence_.tape, isOfKind = isOfKind_, gpu, isOnEveryGpu, share](const Node& node,
                                                                                         Outlook outlook) {
                  const bool isHidden =
                      node.isWork() && (*isOfKind)[node.descriptor] != 0 && (isOnEveryGpu || tape.gpuOf(node) == gpu);
                  return Effect{.kept = isHidden ? 1 - share * (outlook == Outlook::Best ? 1 : kHiddenAtWorst) : 1};
                },
            .dependsOnOutlook = true};
  }

  const Evidence& evidence_;
  std::shared_ptr<const Kinds> isOfKind_;
  IdVector<GpuId, OnGpu> gpus_;
};

class NoCopyOverlap : public Overlap {
 public:
  using Overlap::Overlap;

  std::vector<Suspect> conclude() override {
    const Trace& trace = evidence_.trace;
    // The old command-line profiler's logs do not show what really ran together.
    if (std::ranges::count(trace.sources, "cuda-profile-log", &Source::format) > 0) return {};
    std::vector<Suspect> suspects;
    for (const GpuId id : gpus_.ids()) {
      const OnGpu& gpu = gpus_[id];
      if (gpu.cases.tally.count < kLeastCopies || shareOf(gpu.lesser(), evidence_.length) < kLeastShare ||
          shareOf(gpu.together(), gpu.lesser()) >= kLeastShare)
        continue;
      suspects.push_back(
          {gpu.cases.support(
               {.rule = "no-copy-compute-overlap",
                .thread = gpu.thread,
                .subject = trace.gpus[id].label,
                .title = "Copies and kernels take turns",
                .detail = fmt::format("Copies take {} and kernels {}, but they {}.", formatDuration(gpu.ofKind.total()),
                                      formatDuration(gpu.computing.total()),
                                      gpu.together() == 0 ? "never run together"
                                                          : "run together for only " + formatDuration(gpu.together())),
                .advice = "Copy the next piece in a second stream, from pinned memory, while this one is computed.",
                .move = "copy in a second stream, beside the kernels"}),
           hidden(id)});
    }
    return suspects;
  }
};

class ExposedCommunication : public Overlap {
 public:
  using Overlap::Overlap;

  std::vector<Suspect> conclude() override {
    const Trace& trace = evidence_.trace;
    std::map<GpuId, Duration> onPath;
    for (const PathAccount::Entry* entry : evidence_.path) {
      if (entry->use == Use::Communication && entry->example) onPath[trace.gpuOf(entry->example->track)] += entry->time;
    }
    // Ranks that are matched share their collectives, and so one finding.
    const bool isJoined = evidence_.analysis.fact<Exchanges>().joinsRanks();
    if (isJoined && !onPath.empty()) {
      const GpuId most = std::ranges::max_element(onPath, {}, [](const auto& entry) { return entry.second; })->first;
      const auto times = onPath | std::views::values;
      onPath = {{most, std::accumulate(times.begin(), times.end(), Duration{0})}};
    }
    std::vector<Suspect> suspects;
    for (const auto& [id, critical] : onPath) {
      const OnGpu& gpu = gpus_[id];
      const Duration exposed = gpu.ofKind.total() - gpu.together();
      if (shareOf(std::min(critical, exposed), evidence_.length) < kLeastShareOfPath) continue;
      Finding finding = gpu.cases.support(
          {.rule = "exposed-communication",
           .thread = gpu.thread,
           .subject = gpu.cases.exampleName(trace).brief,
           .title = "The GPU computes nothing while it communicates",
           .detail = fmt::format(
               "Of {} in collectives, {} has no kernel beside it. That includes any wait for a slower rank.",
               formatDuration(gpu.ofKind.total()), formatDuration(exposed)),
           .advice =
               fmt::format("Start each collective as soon as its data is ready, in a stream of its own, and compute "
                           "meanwhile.{}",
                           isJoined ? "" : " Open every rank's trace together to see whether one comes late."),
           .move = "overlap the collectives with computing"});
      finding.cost = exposed;
      suspects.push_back({std::move(finding), hidden(id, isJoined)});
    }
    return suspects;
  }
};

}  // namespace

std::unique_ptr<Watcher> noCopyOverlap(const Evidence& evidence) {
  Overlap::Kinds copies;
  for (const Descriptor& work : evidence.trace.catalog.descriptors) copies.push_back(work.crossesTheBus() ? 1 : 0);
  return std::make_unique<NoCopyOverlap>(evidence, std::move(copies));
}

std::unique_ptr<Watcher> exposedCommunication(const Evidence& evidence) {
  Overlap::Kinds collectives;
  for (const Talk talk : evidence.analysis.fact<Exchanges>().talks)
    collectives.push_back(talk == Talk::InKernel ? 1 : 0);
  return std::make_unique<ExposedCommunication>(evidence, std::move(collectives));
}

}  // namespace kernlane::rules
