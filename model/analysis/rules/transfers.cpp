// Rules about moving data: pageable-copy, copy-bound and page-fault-storm.

#include <fmt/format.h>

#include "model/analysis/graph/latencies.h"
#include "model/analysis/rules/rule.h"
#include "model/records/units.h"

namespace kernlane::rules {
namespace {

/// Less, or fewer, cannot add up to anything.
constexpr Duration kLeastPageableTime = kMillisecond;
constexpr std::int64_t kLeastFaults = 100;
constexpr double kLeastShareStalled = 0.05;
/// Copies bound a run that is mostly copying.
constexpr double kLeastCopyShare = 0.5;
/// What a copy from pinned memory costs its thread.
constexpr Duration kCostOfAsyncCall = 5 * kMicrosecond;
/// Buses and hosts differ, so pinned copies reach between this share of the bus's usual rate and a tenth more than it.
constexpr double kWorstRate = 0.7;
constexpr double kBestRate = 1.1;
/// Being traced makes the CPU's page faults slower, by up to this share of their time.
constexpr double kMostTracingInFaults = 0.5;

/// At the usual rate of the PCIe generation that GPUs of this age came with.
Duration pinnedTimeFor(std::uint64_t bytes, const Device& device, Outlook outlook) {
  const std::uint64_t bytesPerNanosecond = device.computeMajor >= 9   ? 50
                                           : device.computeMajor == 8 ? 24
                                           : device.computeMajor >= 3 ? 12
                                                                      : 6;
  return scaled(static_cast<Duration>(bytes / bytesPerNanosecond),
                1 / (outlook == Outlook::Best ? kBestRate : kWorstRate));
}

bool isPageable(const Descriptor* copy) {
  return copy != nullptr && copy->bytes >= kTinyCopy && copy->touchesPageableMemory();
}

class PageableCopies : public Watcher {
 public:
  explicit PageableCopies(const Evidence& evidence) : evidence_(evidence) {}

  void see(std::span<const Node* const>, std::span<const Node* const> work) override {
    for (const Node* node : work) {
      const Descriptor* copy = transferOf(evidence_.trace, *node);
      if (!isPageable(copy)) continue;
      auto& [cases, bytes] = byThread_[node->thread];
      cases.add(evidence_.tape, *node);
      bytes += copy->bytes;
    }
  }

  std::vector<Suspect> conclude() override {
    const Trace& trace = evidence_.trace;
    const auto pinned = [&evidence = evidence_](const Node& node, Outlook outlook) {
      const Descriptor* copy = transferOf(evidence.trace, node);
      if (!isPageable(copy)) return Effect();
      const Duration time =
          node.isWork() ? pinnedTimeFor(copy->bytes, evidence.device(node), outlook) : kCostOfAsyncCall;
      return Effect{.kept = std::min(1.0, shareOf(time, node.end - (node.isWork() ? node.start : node.ready))),
                    // Until its first part is staged, a pageable copy cannot start.
                    .saved = node.isWork() ? std::max<Duration>(0, node.leadIn().length() - kCostOfAsyncCall) : 0,
                    .dropsWait = node.role == Role::AsyncCopy};
    };
    std::vector<Suspect> suspects;
    for (const auto& [thread, found] : byThread_) {
      const auto& [cases, bytes] = found;
      if (cases.tally.total < kLeastPageableTime) continue;
      suspects.push_back(
          {cases.support(
               {.rule = "pageable-copy",
                .thread = thread,
                .subject = cases.exampleName(trace).full,
                .title = fmt::format("{} copies through pageable memory", subjectOf(trace, thread)),
                .detail = fmt::format("{} of {} in all take {}, at {:.1f} GB/s, and hold the thread meanwhile.",
                                      countOf(cases.tally.count, "copy"), formatBytes(bytes),
                                      formatDuration(cases.tally.total),
                                      shareOf(static_cast<std::int64_t>(bytes), cases.tally.total)),
                .advice = "Keep the host buffer in pinned memory: cudaMallocHost, or pin_memory=True in PyTorch.",
                .move = "copy through pinned memory"}),
           Change{.effect = pinned, .threads = only(thread), .dependsOnOutlook = true}});
    }
    return suspects;
  }

 private:
  const Evidence& evidence_;
  std::map<ThreadId, std::pair<Cases, std::uint64_t>> byThread_;
};

class PageFaultStorm : public Watcher {
 public:
  explicit PageFaultStorm(const Evidence& evidence) : evidence_(evidence) {
    const Trace& trace = evidence.trace;
    StretchCursor during(evidence.stretches);
    std::int64_t faults = 0;
    for (const TrackId track : trace.tracksOf(TrackKind::UnifiedMemory)) {
      if (trace.key(track).device == DeviceId::None) {
        hostFaults_.push_back(&trace.tracks[track].lanes.front());
        continue;
      }
      lanes_[&trace.catalog.devices[trace.key(track).device]].push_back(&trace.tracks[track].lanes.front());
      trace.forEach(track, evidence.analysis.window(), [&](EventRef, const Event& event) {
        if (!during.contains(event.start)) return;
        faults += trace.descriptor(event).faults;
        migrations_ += trace.descriptor(event).kind == EventKind::Migration ? 1 : 0;
        bytes_ += trace.descriptor(event).bytes;
      });
    }
    if (std::max(faults, migrations_) < kLeastFaults) lanes_.clear();
  }

  void see(std::span<const Node* const>, std::span<const Node* const> work) override {
    for (const Node* node : lanes_.empty() ? work.first(0) : work) {
      if (evidence_.descriptor(node->descriptor).kind == EventKind::Kernel) kernelTime_ += node->duration();
      const Duration stalled = stalledTime(evidence_, lanes_, *node);
      if (stalled > stalls_.tally.longest) worst_ = *node;
      if (stalled > 0) stalls_.add(node->span(), evidence_.tape.refOf(*node), stalled);
    }
  }

  std::vector<Suspect> conclude() override {
    const Duration stalled = stalls_.tally.total;
    if (shareOf(stalled, kernelTime_) < kLeastShareStalled) return {};
    const Trace& trace = evidence_.trace;
    // The data has to move even when it is prefetched.
    const auto avoidable = [&](Outlook outlook) {
      return std::max(0.0, 1 - shareOf(pinnedTimeFor(bytes_, evidence_.device(worst_), outlook), stalled));
    };
    return {{stalls_.support(
                 {.rule = "page-fault-storm",
                  .thread = worst_.thread,
                  .subject = trace.name(worst_.descriptor).brief,
                  .title = "Kernels stall on unified-memory page faults",
                  .detail = fmt::format("{} moves in {}, and kernels spend {} waiting for it.", formatBytes(bytes_),
                                        countOf(migrations_, "migration"), formatDuration(stalled)),
                  .advice = "Call cudaMemPrefetchAsync before the kernel, or use explicit copies.",
                  .move = "prefetch the managed memory"}),
             Change{.effect =
                        [&evidence = evidence_, lanes = lanes_, best = avoidable(Outlook::Best),
                         worst = avoidable(Outlook::Worst)](const Node& node, Outlook outlook) {
                          return Effect{.saved = node.isWork() ? scaled(stalledTime(evidence, lanes, node),
                                                                        outlook == Outlook::Best ? best : worst)
                                                               : 0};
                        },
                    .pauseSaved =
                        [lanes = hostFaults_](const Node&, TimeRange part, Outlook outlook) {
                          return outlook == Outlook::Best ? scaled(timeAmong(lanes, part), kMostTracingInFaults) : 0;
                        },
                    .dependsOnOutlook = true}}};
  }

 private:
  using Lanes = std::map<const Device*, std::vector<const Lane*>>;

  /// A CPU's fault has no length, so this is the time from the first within `span` to the last.
  static Duration timeAmong(const std::vector<const Lane*>& faults, TimeRange span) {
    TimeRange among = TimeRange::none();
    for (const Lane* lane : faults) {
      if (const IndexRange some = lane->within(span); !some.empty())
        among.cover({(*lane)[some.first].start, (*lane)[some.last - 1].end()});
    }
    return among.length();
  }

  static Duration stalledTime(const Evidence& evidence, const Lanes& lanes, const Node& work) {
    Duration stalled = 0;
    const auto found = lanes.find(&evidence.device(work));
    if (found == lanes.end() || evidence.descriptor(work.descriptor).kind != EventKind::Kernel) return stalled;
    for (const Lane* lane : found->second) stalled = std::max(stalled, lane->busyTime(work.span()));
    return stalled;
  }

  const Evidence& evidence_;
  Lanes lanes_;
  std::vector<const Lane*> hostFaults_;
  std::int64_t migrations_ = 0;
  std::uint64_t bytes_ = 0;
  Duration kernelTime_ = 0;
  Cases stalls_;
  Node worst_;
};

}  // namespace

std::unique_ptr<Watcher> pageableCopies(const Evidence& evidence) { return std::make_unique<PageableCopies>(evidence); }
std::unique_ptr<Watcher> pageFaultStorm(const Evidence& evidence) { return std::make_unique<PageFaultStorm>(evidence); }

std::vector<Suspect> copyBound(const Evidence& evidence) {
  Cases copies;
  ThreadId thread = ThreadId::None;
  for (const PathAccount::Entry* entry : evidence.path) {
    if (entry->use != Use::Copy || entry->isBrief) continue;
    copies.add(*entry);
    if (copies.example == entry->example) thread = entry->thread;
  }
  if (shareOf(copies.tally.total, evidence.length) < kLeastCopyShare) return {};
  const Trace& trace = evidence.trace;
  return {{copies.support(
               {.rule = "copy-bound",
                .thread = thread,
                .subject = copies.exampleName(trace).full,
                .title = "The bus sets the pace",
                .detail = fmt::format("Copies take {} of the critical path, and pinning cannot make them faster. "
                                      "The saving is for moving half as much.",
                                      formatDuration(copies.tally.total)),
                .advice = "Move less: keep data on the GPU between steps, send a narrower type and "
                          "widen it there, or decode on the GPU.",
                .move = "copy half as much"}),
           Change{.effect =
                      [&trace](const Node& node, Outlook) {
                        if (!node.isWork()) return Effect();
                        const Descriptor* copy = transferOf(trace, node);
                        const bool isBulk = copy != nullptr
                                                ? !copy->touchesPageableMemory() && !isTiny(copy)
                                                : trace.catalog.descriptors[node.descriptor].copy == CopyKind::Peer;
                        return Effect{.kept = isBulk ? 0.5 : 1};
                      }},
           true}};
}

}  // namespace kernlane::rules
