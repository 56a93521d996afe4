#include "model/analysis/totals/occupancy.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "model/records/error.h"
#include "model/records/units.h"

namespace kernlane {
namespace {

constexpr std::uint64_t kUnlimited = UINT32_MAX;
/// Eight are portable, and a kernel may opt in to more.
constexpr std::uint32_t kLargestCluster = 16;

std::uint64_t roundUp(std::uint64_t value, std::uint64_t unit) { return (value + unit - 1) / unit * unit; }

std::uint64_t warpsIn(const BlockDemand& block) { return roundUp(block.threads, kWarpSize) / kWarpSize; }

std::uint64_t blocksByRegisters(const SmLimits& sm, const BlockDemand& block) {
  if (block.registers > sm.registersPerThread) return 0;
  if (block.registers == 0) return kUnlimited;
  const std::uint64_t warps = warpsIn(block);
  if (sm.major == 1) return sm.registers / roundUp(roundUp(warps, 2) * kWarpSize * block.registers, sm.registerUnit);
  // The register file is split among the schedulers, and a warp's registers must lie within one part.
  const std::uint64_t parts = sm.major == 2 || (sm.major == 6 && sm.minor == 0) ? 2 : 4;
  const std::uint64_t perWarp = roundUp(std::uint64_t{block.registers} * kWarpSize, sm.registerUnit);
  // 6.0 refuses what its four-part siblings could not run.
  if (perWarp * roundUp(warps, sm.major == 2 ? 2 : 4) > sm.registersPerBlock) return 0;
  return sm.registers / parts / perWarp * parts / warps;
}

std::uint64_t blocksBySharedMemory(const SmLimits& sm, const BlockDemand& block) {
  if (block.shared > sm.sharedPerBlock()) return 0;
  const std::uint64_t needed = roundUp(block.shared + sm.reservedShared(), sm.sharedUnit);
  if (needed == 0) return kUnlimited;
  return (block.carveout >= needed ? std::min(block.carveout, sm.shared) : sm.shared) / needed;
}

/// A cluster is resident whole or not at all, and within one group of SMs, whose sizes only the driver knows.
std::uint64_t blocksOnGpu(const SmLimits& sm, const BlockDemand& block, std::uint32_t blocksPerSm) {
  const std::uint64_t places = std::uint64_t{sm.multiprocessors} * blocksPerSm;
  if (block.clusterBlocks <= 1) return places;
  return std::min(places / block.clusterBlocks, block.residentClusters != 0 ? block.residentClusters : kUnlimited) *
         block.clusterBlocks;
}

std::string whyItCannotRun(const SmLimits& sm, const BlockDemand& block, Limiter limiter) {
  if (limiter == Limiter::Clusters)
    return fmt::format("clusters need compute capability 9.0, and have at most {} blocks", kLargestCluster);
  if (limiter == Limiter::SharedMemory) {
    return fmt::format("a block can have at most {} of shared memory", formatBytes(sm.sharedPerBlock()));
  }
  if (limiter != Limiter::Registers) return fmt::format("a block has from 1 to {} threads", sm.threadsPerBlock());
  if (block.registers > sm.registersPerThread) {
    return fmt::format("a thread can have at most {} registers", sm.registersPerThread);
  }
  return fmt::format("the block needs more than the {} registers that one can have", formatCount(sm.registersPerBlock));
}

std::string whatLimitsIt(const SmLimits& sm, const BlockDemand& block, const Occupancy& occupancy) {
  const std::string blocks = countOf(occupancy.blocksPerSm, "block");
  switch (occupancy.limiter) {
    case Limiter::Warps:
      if (occupancy.warpsPerSm == sm.warps) return "nothing but the number of warp slots limits it";
      return fmt::format("only {} of {} warps fit in the slots, and another block size would fill the rest", blocks,
                         warpsIn(block));
    case Limiter::Blocks:
      return fmt::format("an SM holds at most {}, and each has only {}", blocks,
                         countOf(static_cast<std::int64_t>(warpsIn(block)), "warp"));
    case Limiter::Registers:
      return fmt::format("at {} registers a thread, an SM has room for {}", block.registers, blocks);
    case Limiter::Clusters:
      return fmt::format(
          "the GPU holds only {} of {} blocks, which leaves some SMs with fewer",
          countOf(static_cast<std::int64_t>(blocksOnGpu(sm, block, occupancy.blocksPerSm) / block.clusterBlocks),
                  "cluster"),
          block.clusterBlocks);
    case Limiter::SharedMemory: break;
  }
  return fmt::format("at {} of shared memory a block, an SM has room for {}", formatBytes(block.shared), blocks);
}

}  // namespace

std::string SmLimits::capability() const { return fmt::format("{}.{}", major, minor); }

const std::vector<SmLimits>& knownCapabilities() {
  constexpr std::uint32_t k = 1024;
  // clang-format off
  static const std::vector<SmLimits> table{
      //     warps blocks  registers: SM, block, thread, unit   shared: SM, unit
      {1, 0,  24,  8,    8 * k,  8 * k, 124, 256,   16 * k, 512},
      {1, 1,  24,  8,    8 * k,  8 * k, 124, 256,   16 * k, 512},
      {1, 2,  32,  8,   16 * k, 16 * k, 124, 512,   16 * k, 512},
      {1, 3,  32,  8,   16 * k, 16 * k, 124, 512,   16 * k, 512},
      {2, 0,  48,  8,   32 * k, 32 * k,  63,  64,   48 * k, 128},
      {2, 1,  48,  8,   32 * k, 32 * k,  63,  64,   48 * k, 128},
      {3, 0,  64, 16,   64 * k, 64 * k,  63, 256,   48 * k, 256},
      {3, 2,  64, 16,   64 * k, 32 * k, 255, 256,   48 * k, 256},
      {3, 5,  64, 16,   64 * k, 64 * k, 255, 256,   48 * k, 256},
      {3, 7,  64, 16,  128 * k, 64 * k, 255, 256,  112 * k, 256},
      {5, 0,  64, 32,   64 * k, 64 * k, 255, 256,   64 * k, 256},
      {5, 2,  64, 32,   64 * k, 64 * k, 255, 256,   96 * k, 256},
      {5, 3,  64, 32,   64 * k, 32 * k, 255, 256,   64 * k, 256},
      {6, 0,  64, 32,   64 * k, 64 * k, 255, 256,   64 * k, 256},
      {6, 1,  64, 32,   64 * k, 64 * k, 255, 256,   96 * k, 256},
      {6, 2,  64, 32,   64 * k, 32 * k, 255, 256,   64 * k, 256},
      {7, 0,  64, 32,   64 * k, 64 * k, 255, 256,   96 * k, 256},
      {7, 2,  64, 32,   64 * k, 64 * k, 255, 256,   96 * k, 256},
      {7, 5,  32, 16,   64 * k, 64 * k, 255, 256,   64 * k, 256},
      {8, 0,  64, 32,   64 * k, 64 * k, 255, 256,  164 * k, 128},
      {8, 6,  48, 16,   64 * k, 64 * k, 255, 256,  100 * k, 128},
      {8, 7,  48, 16,   64 * k, 64 * k, 255, 256,  164 * k, 128},
      {8, 8,  48, 16,   64 * k, 64 * k, 255, 256,  100 * k, 128},
      {8, 9,  48, 24,   64 * k, 64 * k, 255, 256,  100 * k, 128},
      {9, 0,  64, 32,   64 * k, 64 * k, 255, 256,  228 * k, 128},
      {10, 0, 64, 32,   64 * k, 64 * k, 255, 256,  228 * k, 128},
      {10, 1, 48, 24,   64 * k, 64 * k, 255, 256,  228 * k, 128},
      {10, 3, 64, 32,   64 * k, 64 * k, 255, 256,  228 * k, 128},
      {11, 0, 48, 24,   64 * k, 64 * k, 255, 256,  228 * k, 128},
      {12, 0, 48, 24,   64 * k, 64 * k, 255, 256,  100 * k, 128},
      {12, 1, 48, 24,   64 * k, 64 * k, 255, 256,  100 * k, 128},
  };
  // clang-format on
  return table;
}

SmLimits limitsFor(std::string_view capability) {
  std::vector<std::string> known;
  for (const SmLimits& sm : knownCapabilities()) {
    known.push_back(sm.capability());
    // A letter picks an instruction set, and changes no limit.
    for (const char* letter : {"", "a", "f"}) {
      if (capability == known.back() + letter || capability == fmt::format("sm_{}{}{}", sm.major, sm.minor, letter))
        return sm;
    }
  }
  throw Error("unknown compute capability '{}': choose one of {}", capability, fmt::join(known, ", "));
}

std::optional<SmLimits> limitsFor(const Device& device) {
  std::optional<SmLimits> sm;
  for (const SmLimits& row : knownCapabilities()) {
    if (std::pair(row.major, row.minor) <= std::pair(device.computeMajor, device.computeMinor)) sm = row;
  }
  if (!sm) return std::nullopt;
  sm->major = device.computeMajor;
  sm->minor = device.computeMinor;
  sm->multiprocessors = device.multiprocessors;
  if (device.warpsPerSm != 0) sm->warps = device.warpsPerSm;
  if (device.blocksPerSm != 0) sm->blocks = device.blocksPerSm;
  if (device.registersPerSm != 0) sm->registers = device.registersPerSm;
  if (device.registersPerBlock != 0) sm->registersPerBlock = device.registersPerBlock;
  if (device.sharedPerSm > sm->reservedShared()) sm->shared = device.sharedPerSm;
  return sm;
}

const char* limiterName(Limiter limiter) {
  switch (limiter) {
    case Limiter::Warps: return "warps";
    case Limiter::Blocks: return "blocks";
    case Limiter::Registers: return "registers";
    case Limiter::SharedMemory: return "shared_memory";
    case Limiter::Clusters: return "clusters";
  }
  return "";
}

Occupancy occupancyOf(const SmLimits& sm, const BlockDemand& block) {
  if (block.threads == 0 || block.threads > sm.threadsPerBlock()) return {};
  const std::uint64_t warps = warpsIn(block);
  using Limit = std::pair<std::uint64_t, Limiter>;
  const auto [fitting, limiter] =
      std::ranges::min({Limit(sm.warps / warps, Limiter::Warps), Limit(sm.blocks, Limiter::Blocks),
                        Limit(blocksByRegisters(sm, block), Limiter::Registers),
                        Limit(blocksBySharedMemory(sm, block), Limiter::SharedMemory)},
                       {}, &Limit::first);
  const auto resident = static_cast<std::uint32_t>(fitting * warps);
  Occupancy occupancy{static_cast<std::uint32_t>(fitting), resident, shareOf(resident, sm.warps),
                      shareOf(static_cast<std::int64_t>(block.threads), static_cast<std::int64_t>(warps * kWarpSize)),
                      limiter};
  if (block.clusterBlocks <= 1 || resident == 0) return occupancy;
  if (sm.major < 9 || block.clusterBlocks > kLargestCluster) return {.limiter = Limiter::Clusters};
  const std::uint64_t blocks = blocksOnGpu(sm, block, occupancy.blocksPerSm);
  if (blocks == std::uint64_t{sm.multiprocessors} * occupancy.blocksPerSm) return occupancy;
  occupancy.theoretical = static_cast<double>(blocks * warps) / sm.multiprocessors / sm.warps;
  occupancy.limiter = Limiter::Clusters;
  return occupancy;
}

std::optional<Occupancy> occupancyOf(const Device& device, const Descriptor& kernel) {
  const std::optional<SmLimits> sm = limitsFor(device);
  if (!sm || kernel.launch.threadsPerBlock() == 0) return std::nullopt;
  return occupancyOf(*sm, BlockDemand::of(kernel.launch));
}

std::vector<std::string> explainOccupancy(const SmLimits& sm, const BlockDemand& block, std::uint64_t gridBlocks) {
  const std::uint32_t multiprocessors = sm.multiprocessors;
  const Occupancy occupancy = occupancyOf(sm, block);
  if (occupancy.blocksPerSm == 0) {
    return {fmt::format("This launch would fail: {}.", whyItCannotRun(sm, block, occupancy.limiter))};
  }
  std::vector<std::string> sentences{fmt::format("Occupancy is {:.2f} ({} of {} warps per SM): {}.",
                                                 occupancy.theoretical, occupancy.warpsPerSm, sm.warps,
                                                 whatLimitsIt(sm, block, occupancy))};
  if (const std::uint64_t used = block.threads % kWarpSize; used != 0) {
    const bool isHalf = used == kWarpSize / 2;
    sentences.push_back(fmt::format("{} of {} {} idle, since the block size, {}, is not a multiple of 32.",
                                    isHalf ? "Half" : countOf(static_cast<std::int64_t>(kWarpSize - used), "lane"),
                                    block.threads < kWarpSize ? "each warp" : "each block's last warp",
                                    isHalf || used == kWarpSize - 1 ? "is" : "are", block.threads));
  }
  const std::uint64_t capacity = blocksOnGpu(sm, block, occupancy.blocksPerSm);
  if (gridBlocks != 0 && gridBlocks < capacity) {
    sentences.push_back(fmt::format(
        "The grid cannot fill the GPU: it has {}, and the {} SMs hold {}{}.",
        countOf(static_cast<std::int64_t>(gridBlocks), "block"), multiprocessors,
        formatCount(static_cast<std::int64_t>(capacity)),
        gridBlocks < multiprocessors ? fmt::format(", so {} of them get no work", multiprocessors - gridBlocks) : ""));
  }
  sentences.emplace_back("High occupancy is not a goal in itself: it helps only a kernel that waits on latency.");
  return sentences;
}

}  // namespace kernlane
