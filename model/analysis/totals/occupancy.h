#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/records/catalog.h"

namespace kernlane {

constexpr std::uint32_t kWarpSize = 32;

/// What one multiprocessor (SM) can hold at once, and the units in which it hands that out.
struct SmLimits {
  std::uint32_t major = 0;
  std::uint32_t minor = 0;
  std::uint32_t warps = 0;
  std::uint32_t blocks = 0;
  std::uint32_t registers = 0;
  std::uint32_t registersPerBlock = 0;
  std::uint32_t registersPerThread = 0;
  std::uint32_t registerUnit = 0;
  std::uint32_t shared = 0;
  std::uint32_t sharedUnit = 0;
  std::uint32_t multiprocessors = 0;  ///< Of the whole GPU; 0 when unknown.

  std::string capability() const;
  std::uint32_t threadsPerBlock() const { return major == 1 ? 512 : 1024; }
  /// Shared memory that the driver keeps for itself in each block.
  std::uint32_t reservedShared() const { return major >= 8 ? 1024 : 0; }
  std::uint32_t sharedPerBlock() const { return major < 7 ? std::min(shared, 48U << 10) : shared - reservedShared(); }
};

/// Every compute capability from 1.0 to 12.1.
const std::vector<SmLimits>& knownCapabilities();
/// From text such as "9.0", "sm_90" or "sm_90a". Throws an Error that lists the known ones.
SmLimits limitsFor(std::string_view capability);
/// What the device says of itself comes before our table, so a GPU newer than the table works too.
std::optional<SmLimits> limitsFor(const Device& device);

struct BlockDemand {
  std::uint64_t threads = 0;
  std::uint32_t registers = 0;  ///< For each thread.
  std::uint64_t shared = 0;     ///< Static and dynamic, in bytes.
  std::uint32_t carveout = 0;   ///< Shared memory per SM that the driver chose for a real launch; 0 for the most.
  std::uint32_t clusterBlocks = 0;
  std::uint32_t residentClusters = 0;  ///< What the driver says that the whole GPU holds; 0 when unknown.

  static BlockDemand of(const LaunchShape& launch) {
    return {launch.threadsPerBlock(), launch.registers,     std::uint64_t{launch.staticShared} + launch.dynamicShared,
            launch.sharedCarveout,    launch.clusterBlocks, launch.residentClusters};
  }
};

enum class Limiter { Warps, Blocks, Registers, SharedMemory, Clusters };
const char* limiterName(Limiter limiter);

/// An upper bound: a kernel's use of barriers can lower it further.
struct Occupancy {
  std::uint32_t blocksPerSm = 0;  ///< 0 when the launch would fail.
  std::uint32_t warpsPerSm = 0;
  double theoretical = 0;  ///< Resident warps over the SM's warp slots: a partly filled warp counts whole.
  double laneUse = 0;      ///< The share of those warps' lanes that have a thread.
  Limiter limiter = Limiter::Warps;
};

Occupancy occupancyOf(const SmLimits& sm, const BlockDemand& block);
/// For a recorded kernel, if its file gave its block size and its device.
std::optional<Occupancy> occupancyOf(const Device& device, const Descriptor& kernel);

/// The figure and its cause in a sentence, then what else a reader should know. `gridBlocks` may be 0 for unknown.
std::vector<std::string> explainOccupancy(const SmLimits& sm, const BlockDemand& block, std::uint64_t gridBlocks = 0);

}  // namespace kernlane
