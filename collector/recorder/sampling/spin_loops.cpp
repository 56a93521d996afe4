#include "collector/recorder/sampling/spin_loops.h"

#include <algorithm>

#include "model/records/frameworks.h"

namespace kernlane::recorder {
namespace {

constexpr std::size_t kMaxThreads = 10'000;

bool pausesNear(const RawStack& sample) {
  const std::uint64_t from = sample.registers[cpu::kInstructionPointer] - cpu::kMaxSpinLoopSize;
  return procfs::readMemory(sample.pid, from, 2 * cpu::kMaxSpinLoopSize).find(cpu::kPauseInstruction) !=
         std::string::npos;
}

/// The driver spins within calls that are recorded.
bool isInDriver(const SampledStack& stack) { return stack.back().part == SampledFrame::Part::Driver; }

}  // namespace

bool SpinLoops::spins(const RawStack& sample, const SampledStack& stack) {
  constexpr int kPlace = cpu::kInstructionPointer;
  if (last_.size() >= kMaxThreads) last_.clear();
  Seen& seen = last_[sample.tid];
  const auto [low, high] = std::minmax(seen.registers[kPlace], sample.registers[kPlace]);
  const bool standsStill =
      high - low <= cpu::kMaxSpinLoopSize && !isInDriver(stack) &&
      std::equal(seen.registers.begin(), seen.registers.begin() + kPlace, sample.registers.begin());
  const bool readsAFlag = stack.back().author == Author::System && hasTrait(stack.back().function, Trait::ReadsAFlag);
  seen = {sample.registers, readsAFlag || (standsStill && (seen.looksLikeWaiting || pausesNear(sample)))};
  return standsStill && seen.looksLikeWaiting;
}

}  // namespace kernlane::recorder
