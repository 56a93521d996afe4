// Rules about moving data: pageable-copy, tiny-copies, no-copy-compute-overlap and page-fault-storm.

#include <fmt/format.h>

#include "model/analysis/rules/rule.h"
#include "model/records/units.h"

namespace kernlane::rules {
namespace {

constexpr std::uint64_t kTinyCopy = 64 << 10;
constexpr std::int64_t kLeastTinyCopies = 100;
constexpr Duration kLeastPageableTime = kMillisecond;
constexpr Duration kCostOfAsyncCall = 5 * kMicrosecond;
constexpr std::int64_t kLeastFaults = 100;

bool crossesTheBus(const Descriptor& copy) {
  return copy.kind == EventKind::Memcpy && (copy.copy == CopyKind::HostToDevice || copy.copy == CopyKind::DeviceToHost);
}

/// By a hash, since a plain remainder would fall in step with the program's loop.
bool isOneInTen(std::uint32_t call) { return (call * 2654435761U >> 16) % 10 == 0; }

/// At the rate of the PCIe generation that GPUs of this age came with.
Duration pinnedTimeFor(std::uint64_t bytes, const Device& device) {
  const std::uint64_t bytesPerNanosecond = device.computeMajor >= 9   ? 50
                                           : device.computeMajor == 8 ? 24
                                           : device.computeMajor >= 3 ? 12
                                                                      : 6;
  return static_cast<Duration>(bytes / bytesPerNanosecond);
}

}  // namespace

std::vector<Suspect> pageableCopies(const Evidence& evidence) {
  const auto isPageable = [&evidence](const Operation* operation) {
    if (operation == nullptr) return false;
    const Descriptor& copy = evidence.descriptor(*operation);
    return crossesTheBus(copy) && copy.bytes >= kTinyCopy && copy.touchesPageableMemory();
  };
  std::map<ThreadId, std::pair<Cases, std::uint64_t>> byThread;
  for (const Operation& operation : evidence.workload.operations) {
    if (!isPageable(&operation)) continue;
    auto& [cases, bytes] = byThread[evidence.workload.threadOf(operation)];
    cases.add(operation);
    bytes += evidence.descriptor(operation).bytes;
  }
  std::vector<Suspect> suspects;
  for (const auto& [thread, found] : byThread) {
    const auto& [cases, bytes] = found;
    if (cases.tally.total < kLeastPageableTime) continue;
    const auto issuesOne = [&evidence, isPageable, owner = thread](const Step& step) {
      return step.thread == owner && isCopy(step.role) && isPageable(evidence.soleOperation(step));
    };
    suspects.push_back(
        {cases.support(
             {.rule = "pageable-copy",
              .thread = thread,
              .subject = cases.exampleName(evidence.trace).full,
              .title = fmt::format("{} copies through pageable memory", evidence.label(thread)),
              .detail =
                  fmt::format("{} of {} in all take {}, at {:.1f} GB/s, and hold the thread meanwhile.",
                              countOf(cases.tally.count, "copy"), formatBytes(bytes), formatDuration(cases.tally.total),
                              shareOf(static_cast<std::int64_t>(bytes), cases.tally.total)),
              .advice = "Keep the host buffer in pinned memory: cudaMallocHost, or pin_memory=True in PyTorch."}),
         Change{
             .operation =
                 [&evidence, isPageable, owner = thread](const Operation& operation) {
                   if (!isPageable(&operation) || evidence.workload.threadOf(operation) != owner)
                     return operation.duration();
                   return std::min(operation.duration(),
                                   pinnedTimeFor(evidence.descriptor(operation).bytes, evidence.device(operation)));
                 },
             .cost = [issuesOne](const Step& step,
                                 Duration part) { return issuesOne(step) ? std::min(part, kCostOfAsyncCall) : part; },
             .dropsWait = [issuesOne](const Step& step) { return step.role == Role::AsyncCopy && issuesOne(step); }}});
  }
  return suspects;
}

std::vector<Suspect> tinyCopies(const Evidence& evidence) {
  const Workload& workload = evidence.workload;
  const auto isTiny = [&evidence](std::size_t call) {
    const std::span<const std::uint32_t> issued = evidence.workload.issuedBy(call);
    if (issued.size() != 1) return false;
    const Descriptor& copy = evidence.descriptor(evidence.workload.operations[issued[0]]);
    return crossesTheBus(copy) && copy.bytes < kTinyCopy;
  };
  std::vector<Suspect> suspects;
  for (const auto& entry : evidence.steps.lives) {
    const ThreadId thread = entry.first;
    const IndexRange calls = workload.callsOf(thread, evidence.window);
    Cases cases;
    std::int64_t followed = 0;
    for (std::size_t call = calls.first; call < calls.last; ++call) {
      if (!isTiny(call)) continue;
      cases.add(workload.calls[call]);
      followed += call + 1 < calls.last && isTiny(call + 1) ? 1 : 0;
    }
    if (cases.tally.count < kLeastTinyCopies) continue;
    // Copies that come in runs merge into each run's last. Scattered ones are taken to be batched ten at a time.
    const auto isMerged = [isTiny, calls, inRuns = followed * 2 >= cases.tally.count](std::uint32_t call) {
      if (call < calls.first || call + std::size_t{1} >= calls.last || !isTiny(call)) return false;
      return inRuns ? isTiny(call + 1) : !isOneInTen(call);
    };
    suspects.push_back(
        {cases.support({.rule = "tiny-copies",
                        .thread = thread,
                        .subject = cases.exampleName(evidence.trace).full,
                        .title = fmt::format("{} makes many tiny copies", evidence.label(thread)),
                        .detail = fmt::format("{} of under 64 KiB each keep it in CUDA for {}.",
                                              countOf(cases.tally.count, "copy"), formatDuration(cases.tally.total)),
                        .advice = "Gather the values and copy them once, or keep them on the GPU."}),
         Change{
             .operation =
                 [isMerged](const Operation& operation) { return isMerged(operation.call) ? 0 : operation.duration(); },
             .cost = [isMerged](const Step& step, Duration part) { return isMerged(step.call) ? 0 : part; },
             .dropsWait = [isMerged](const Step& step) { return isMerged(step.call); }}});
  }
  return suspects;
}

std::vector<Suspect> noCopyOverlap(const Evidence& evidence) {
  constexpr double kLeastShare = 0.1;
  constexpr std::int64_t kLeastCopies = 4;
  // The old command-line profiler's logs do not show what really ran together.
  if (std::ranges::count(evidence.trace.sources, "cuda-profile-log", &Source::format) > 0) return {};
  std::vector<Suspect> suspects;
  for (const GpuId gpu : evidence.trace.gpus.ids()) {
    Cases copies;
    TimeRange active = TimeRange::none();
    Coverage copying;
    Coverage computing;
    Coverage either;
    evidence.workload.forEachInOrder(evidence.trace.gpus[gpu].streams, [&](std::uint32_t position) {
      const Operation& operation = evidence.workload.operations[position];
      const bool isCopy = crossesTheBus(evidence.descriptor(operation));
      if (!isCopy && evidence.descriptor(operation).kind != EventKind::Kernel) return;
      if (isCopy) copies.add(operation);
      const TimeRange span{operation.start, operation.end};
      active.cover(span);
      (isCopy ? copying : computing).add(span);
      either.add(span);
    });
    const Duration lesser = std::min(copying.total(), computing.total());
    const Duration overlap = copying.total() + computing.total() - either.total();
    if (copies.tally.count < kLeastCopies || shareOf(lesser, active.length()) < kLeastShare ||
        shareOf(overlap, lesser) >= kLeastShare) {
      continue;
    }
    const auto example = std::ranges::lower_bound(evidence.workload.operations, *copies.example, {}, &Operation::ref);
    suspects.push_back(
        {copies.support(
             {.rule = "no-copy-compute-overlap",
              .thread = evidence.workload.threadOf(*example),
              .subject = evidence.trace.gpus[gpu].label,
              .title = "Copies and kernels take turns",
              .detail =
                  fmt::format("Copies take {} and kernels {}, but they {}.", formatDuration(copying.total()),
                              formatDuration(computing.total()),
                              overlap == 0 ? "never run together" : "run together for only " + formatDuration(overlap)),
              .advice = "Copy the next piece in a second stream, from pinned memory, while this one is computed."}),
         Change{.operation = [&evidence, gpu,
                              exposed = 1 - shareOf(lesser - overlap, copying.total())](const Operation& operation) {
           const bool isHidden = crossesTheBus(evidence.descriptor(operation)) &&
                                 evidence.trace.gpuIds[evidence.trace.key(operation.ref.track).device] == gpu;
           return isHidden ? static_cast<Duration>(static_cast<double>(operation.duration()) * exposed)
                           : operation.duration();
         }}});
  }
  return suspects;
}

std::vector<Suspect> pageFaultStorm(const Evidence& evidence) {
  const Trace& trace = evidence.trace;
  std::map<DeviceId, std::vector<const Lane*>> lanes;
  std::int64_t faults = 0;
  std::int64_t migrations = 0;
  std::uint64_t bytes = 0;
  for (const TrackId track : trace.tracksOf(TrackKind::UnifiedMemory)) {
    if (trace.key(track).device == DeviceId::None) continue;
    lanes[trace.key(track).device].push_back(&trace.tracks[track].lanes.front());
    trace.forEach(track, evidence.window, [&](EventRef, const Event& event) {
      faults += trace.descriptor(event).faults;
      migrations += trace.descriptor(event).kind == EventKind::Migration ? 1 : 0;
      bytes += trace.descriptor(event).bytes;
    });
  }
  if (std::max(faults, migrations) < kLeastFaults) return {};

  const auto stalledTime = [&evidence, lanes](const Operation& operation) {
    Duration stalled = 0;
    const auto found = lanes.find(evidence.trace.key(operation.ref.track).device);
    if (found == lanes.end() || evidence.descriptor(operation).kind != EventKind::Kernel) return stalled;
    for (const Lane* lane : found->second)
      stalled = std::max(stalled, lane->busyTime({operation.start, operation.end}));
    return stalled;
  };
  Cases stalls;
  const Operation* worst = nullptr;
  Duration kernelTime = 0;
  for (const Operation& operation : evidence.workload.operations) {
    if (evidence.descriptor(operation).kind == EventKind::Kernel) kernelTime += operation.duration();
    if (const Duration stalled = stalledTime(operation); stalled > 0) stalls.add(operation, stalled);
    if (stalls.example == operation.ref) worst = &operation;
  }
  if (worst == nullptr || shareOf(stalls.tally.total, kernelTime) < 0.05) return {};
  // The data has to move even when it is prefetched.
  const double avoidable =
      std::max(0.0, 1 - shareOf(pinnedTimeFor(bytes, evidence.device(*worst)), stalls.tally.total));
  return {
      {stalls.support({.rule = "page-fault-storm",
                       .thread = evidence.workload.threadOf(*worst),
                       .subject = trace.name(worst->descriptor).brief,
                       .title = "Kernels stall on unified-memory page faults",
                       .detail = fmt::format("{} moves in {}, and kernels spend {} waiting for it.", formatBytes(bytes),
                                             countOf(migrations, "migration"), formatDuration(stalls.tally.total)),
                       .advice = "Call cudaMemPrefetchAsync before the kernel, or use explicit copies."}),
       Change{.operation = [stalledTime, avoidable](const Operation& operation) {
         return operation.duration() - static_cast<Duration>(static_cast<double>(stalledTime(operation)) * avoidable);
       }}}};
}

}  // namespace kernlane::rules
