#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace kernlane {

/// What a sampled warp was doing. Stored in traces: append, never renumber.
enum class Stall : std::uint8_t {
  Other,
  Selected,
  NotSelected,
  LongScoreboard,
  ShortScoreboard,
  Wait,
  MathPipeThrottle,
  LgThrottle,
  MioThrottle,
  TexThrottle,
  Drain,
  Barrier,
  Membar,
  BranchResolving,
  NoInstructions,
  ImcMiss,
  DispatchStall,
  Sleeping,
  WarpgroupArrive,
  Last = WarpgroupArrive
};

struct StallKind {
  std::string_view name;  ///< NVIDIA's.
  std::string_view meaning;
};

/// In the order of Stall.
constexpr std::array<StallKind, static_cast<std::size_t>(Stall::Last) + 1> kStalls{{
    {"misc", "waiting for something else"},
    {"selected", "running"},
    {"not_selected", "ready, while another warp runs"},
    {"long_scoreboard", "waiting for global or local memory"},
    {"short_scoreboard", "waiting for shared memory or a slow function"},
    {"wait", "waiting for the instruction before"},
    {"math_pipe_throttle", "queueing for an arithmetic unit"},
    {"lg_throttle", "queueing to reach global or local memory"},
    {"mio_throttle", "queueing for shared memory or a slow function"},
    {"tex_throttle", "queueing for the texture unit"},
    {"drain", "waiting for its stores to finish"},
    {"barrier", "waiting at a barrier"},
    {"membar", "waiting at a memory fence"},
    {"branch_resolving", "waiting for a branch"},
    {"no_instructions", "waiting for its next instruction"},
    {"imc_miss", "waiting for a constant"},
    {"dispatch_stall", "held by the dispatcher"},
    {"sleeping", "asleep"},
    {"warpgroup_arrive", "waiting for the tensor cores"},
}};

/// What is counted exactly, over a few launches. Stored in traces: append, never renumber.
enum class Count : std::uint8_t {
  Warps,  ///< That executed it.
  Lanes,  ///< Of those warps, that were active and not switched off by a predicate.
  Sectors,
  IdealSectors,  ///< Of global memory, had the same bytes lain side by side.
  SharedPasses,
  IdealSharedPasses,
  LocalSectors,
  Last = LocalSectors
};

/// What was seen of one instruction, or of several.
struct InstructionTally {
  std::array<std::uint64_t, kStalls.size()> stalls{};  ///< Samples.
  std::uint64_t idleSamples = 0;                       ///< Of those, the ones at which no other warp ran either.
  std::array<std::uint64_t, static_cast<std::size_t>(Count::Last) + 1> counts{};

  double operator[](Stall stall) const { return static_cast<double>(stalls[static_cast<std::size_t>(stall)]); }
  double operator[](Count count) const { return static_cast<double>(counts[static_cast<std::size_t>(count)]); }

  double samples() const {
    double sum = 0;
    for (const std::uint64_t each : stalls) sum += static_cast<double>(each);
    return sum;
  }

  void add(const InstructionTally& more) {
    for (std::size_t i = 0; i < stalls.size(); ++i) stalls[i] += more.stalls[i];
    for (std::size_t i = 0; i < counts.size(); ++i) counts[i] += more.counts[i];
    idleSamples += more.idleSamples;
  }
  bool operator==(const InstructionTally&) const = default;
};

}  // namespace kernlane
