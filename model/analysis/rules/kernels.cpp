// Rules about kernels: tiny-launches, low-occupancy, partial-warps and small-grid.

#include <fmt/format.h>

#include "model/analysis/occupancy.h"
#include "model/analysis/rules/rule.h"
#include "model/records/units.h"

namespace kernlane::rules {
namespace {

constexpr Duration kTinyKernel = 10 * kMicrosecond;
constexpr std::int64_t kLeastTinyLaunches = 500;
constexpr Duration kCostPerGraphNode = 300;
constexpr Duration kShortestKernel = 2 * kMicrosecond;

constexpr double kLeastShareOfKernelTime = 0.01;
constexpr double kEnoughOccupancy = 0.5;
constexpr double kEnoughLaneUse = 0.75;
/// A kernel with this many registers trades occupancy for work per thread, often rightly.
constexpr std::uint32_t kManyRegisters = 96;

/// NVIDIA's libraries choose their shapes on purpose, and their users cannot change them.
bool isFromLibrary(std::string_view name) {
  constexpr std::string_view kMarks[] = {"cutlass", "cublas",   "cudnn", "nvjet",    "xmma",    "nccl",
                                         "flash",   "fmha",     "cufft", "cusparse", "ampere_", "volta_",
                                         "turing_", "maxwell_", "gemv2", "sgemm_"};
  return std::ranges::any_of(kMarks, [&](std::string_view mark) { return name.find(mark) != std::string_view::npos; });
}

/// The launches of one kernel on one thread that share a fault, whatever their shapes.
struct ShapeFault {
  Cases cases;
  std::map<DescriptorId, double> timeFactors;
  std::string detail;
  std::string advice;
  Duration describedTime = 0;
  bool estimable = true;
};

struct Diagnosis {
  const char* rule;
  double timeFactor;
  std::string detail;
  std::string advice;
};

std::vector<Diagnosis> diagnose(const Device& device, const Descriptor& kernel) {
  const std::optional<Occupancy> occupancy = occupancyOf(device, kernel);
  if (!occupancy || occupancy->blocksPerSm == 0) return {};
  std::vector<Diagnosis> found;
  const auto blocks = static_cast<std::int64_t>(kernel.launch.blocks());
  if (occupancy->laneUse <= kEnoughLaneUse) {
    found.push_back({"partial-warps", occupancy->laneUse,
                     fmt::format("Its blocks of {} use {} of their warps' lanes.",
                                 countOf(static_cast<std::int64_t>(kernel.launch.threadsPerBlock()), "thread"),
                                 formatShare(occupancy->laneUse)),
                     "Make the block size a multiple of 32, such as 128 or 256."});
  }
  if (blocks > 0 && blocks <= device.multiprocessors / 2) {
    found.push_back({"small-grid", shareOf(blocks, device.multiprocessors),
                     fmt::format("It has {} for {} SMs.", countOf(blocks, "block"), device.multiprocessors),
                     "Split the work into more blocks, or run several such kernels at once in different streams."});
  } else if (occupancy->theoretical < kEnoughOccupancy &&
             blocks > std::int64_t{occupancy->blocksPerSm} * device.multiprocessors) {
    const char* remedies[] = {"Choose a block size that divides the SM's warp slots", "Use larger blocks",
                              "Use fewer registers, for instance through __launch_bounds__",
                              "Use less shared memory in each block"};
    found.push_back(
        {"low-occupancy", occupancy->theoretical / kEnoughOccupancy,
         explainOccupancy(*limitsFor(device), BlockDemand::of(kernel.launch)).front(),
         std::string(remedies[indexOf(occupancy->limiter)]) + ". This helps only if the kernel waits on latency."});
  }
  return found;
}

std::string titleFor(std::string_view rule, const std::string& kernel) {
  return kernel + (rule == "partial-warps" ? " leaves lanes idle"
                   : rule == "small-grid"  ? " cannot fill the GPU"
                                           : " has low occupancy");
}

}  // namespace

std::vector<Suspect> poorLaunchShapes(const Evidence& evidence) {
  struct Use {
    ThreadId thread;
    const Device* device;
    Cases cases;
  };
  const Trace& trace = evidence.trace;
  IdVector<DescriptorId, std::vector<Use>> uses(trace.catalog.descriptors.size());
  Duration kernelTime = 0;
  for (const Operation& operation : evidence.workload.operations) {
    if (evidence.descriptor(operation).kind != EventKind::Kernel) continue;
    std::vector<Use>& known = uses[operation.descriptor];
    auto use = std::ranges::find(known, evidence.workload.threadOf(operation), &Use::thread);
    if (use == known.end())
      use = known.insert(use, {evidence.workload.threadOf(operation), &evidence.device(operation)});
    use->cases.add(operation);
    kernelTime += operation.duration();
  }

  std::map<std::tuple<std::string, NameId, ThreadId>, ShapeFault> faults;
  for (const DescriptorId id : uses.ids()) {
    const Descriptor& kernel = trace.catalog.descriptors[id];
    for (const Use& use : uses[id]) {
      const Tally& tally = use.cases.tally;
      if (tally.total < tally.count * kTinyKernel || isFromLibrary(trace.name(id).full)) continue;
      for (Diagnosis& diagnosis : diagnose(*use.device, kernel)) {
        ShapeFault& fault = faults[{diagnosis.rule, trace.nameIds[id], use.thread}];
        fault.timeFactors[id] = diagnosis.timeFactor;
        fault.cases.tally.add(tally);
        if (tally.total < fault.describedTime) continue;
        // The shape that takes the most time speaks for the rest.
        fault.describedTime = tally.total;
        fault.cases.longest = use.cases.longest;
        fault.cases.example = use.cases.example;
        fault.detail = std::move(diagnosis.detail);
        fault.advice = std::move(diagnosis.advice);
        fault.estimable =
            std::string_view(diagnosis.rule) != "low-occupancy" || kernel.launch.registers < kManyRegisters;
      }
    }
  }

  std::vector<Suspect> suspects;
  for (const auto& [key, fault] : faults) {
    const auto& [rule, name, thread] = key;
    if (shareOf(fault.cases.tally.total, kernelTime) < kLeastShareOfKernelTime) continue;
    Suspect& suspect = suspects.emplace_back(fault.cases.support(
        {.rule = rule,
         .thread = thread,
         .subject = trace.names[name].brief,
         .title = titleFor(rule, trace.names[name].brief),
         .detail = fmt::format("{} It takes {} in {}.", fault.detail, formatDuration(fault.cases.tally.total),
                               countOf(fault.cases.tally.count, "launch")),
         .advice = fault.advice}));
    if (!fault.estimable) continue;
    suspect.fix =
        Change{.operation = [&evidence, factors = fault.timeFactors, owner = thread](const Operation& operation) {
          const auto factor = factors.find(operation.descriptor);
          if (factor == factors.end() || evidence.workload.threadOf(operation) != owner) return operation.duration();
          const auto scaled = static_cast<Duration>(static_cast<double>(operation.duration()) * factor->second);
          return std::max(scaled, std::min(operation.duration(), kShortestKernel));
        }};
  }
  return suspects;
}

std::vector<Suspect> tinyLaunches(const Evidence& evidence) {
  const auto launchesTinyKernel = [&evidence](const Step& step) {
    const Operation* kernel = step.role == Role::Launch ? evidence.soleOperation(step) : nullptr;
    return kernel != nullptr && kernel->duration() < kTinyKernel &&
           evidence.descriptor(*kernel).kind == EventKind::Kernel && !evidence.descriptor(*kernel).has(kUntimed);
  };
  struct Launches {
    Cases tiny;
    Duration onGpu = 0;
    std::int64_t all = 0;
    std::map<NameId, std::int64_t> counts;
  };
  IdVector<ThreadId, Launches> byThread(evidence.steps.byThread.size());
  for (const Step& step : evidence.steps.all) {
    Launches& launches = byThread[step.thread];
    launches.all += step.role == Role::Launch ? 1 : 0;
    if (!launchesTinyKernel(step)) continue;
    const Operation& kernel = *evidence.soleOperation(step);
    launches.tiny.add(kernel, step.duration());
    launches.onGpu += kernel.duration();
    if (launches.tiny.tally.count % 16 == 1) ++launches.counts[evidence.trace.nameIds[kernel.descriptor]];
  }
  std::vector<Suspect> suspects;
  for (const ThreadId thread : byThread.ids()) {
    const Launches& launches = byThread[thread];
    const Tally& tiny = launches.tiny.tally;
    if (tiny.count < kLeastTinyLaunches || tiny.count * 2 < launches.all) continue;
    const NameId commonest =
        std::ranges::max_element(launches.counts, {}, [](const auto& entry) { return entry.second; })->first;
    suspects.push_back(
        {launches.tiny.support({.rule = "tiny-launches",
                                .thread = thread,
                                .subject = evidence.trace.names[commonest].brief,
                                .title = fmt::format("{} launches many tiny kernels", evidence.label(thread)),
                                .detail = fmt::format("{} of under 10 µs each run for {}, and take {} to launch.",
                                                      countOf(tiny.count, "kernel"), formatDuration(launches.onGpu),
                                                      formatDuration(tiny.total)),
                                .advice = "Fuse them into fewer kernels, or capture them in a CUDA graph."}),
         Change{.cost = [launchesTinyKernel, thread](const Step& step, Duration part) {
           return step.thread == thread && launchesTinyKernel(step) ? std::min(part, kCostPerGraphNode) : part;
         }}});
  }
  return suspects;
}

}  // namespace kernlane::rules
