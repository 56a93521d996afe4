#include "collector/sampling/spin_loops.h"

#include <algorithm>

#include "model/records/frameworks.h"

namespace kernlane::recorder {
namespace {

/// A load, a test, a pause and a jump fit in so many bytes.
constexpr std::uint64_t kLongestLoop = 24;
constexpr std::string_view kPauseInstruction = "\xf3\x90";
constexpr std::size_t kMostThreads = 10'000;

bool pausesNear(const RawStack& sample) {
  const std::uint64_t from = sample.registers[RawStack::kInstructionPointer] - kLongestLoop;
  return procfs::readMemory(sample.pid, from, 2 * kLongestLoop).find(kPauseInstruction) != std::string::npos;
}

/// The driver spins within calls that are recorded.
bool isInDriver(const SampledStack& stack) { return stack.back().part == SampledFrame::Part::Driver; }

}  // namespace

bool SpinLoops::spins(const RawStack& sample, const SampledStack& stack) {
  constexpr int kPlace = RawStack::kInstructionPointer;
  if (last_.size() >= kMostThreads) last_.clear();
  Seen& seen = last_[sample.tid];
  const auto [low, high] = std::minmax(seen.registers[kPlace], sample.registers[kPlace]);
  const bool standsStill =
      high - low <= kLongestLoop && !isInDriver(stack) &&
      std::equal(seen.registers.begin(), seen.registers.begin() + kPlace, sample.registers.begin());
  const bool readsAFlag = stack.back().author == Author::System && hasTrait(stack.back().function, Trait::ReadsAFlag);
  seen = {sample.registers, readsAFlag || (standsStill && (seen.looksLikeWaiting || pausesNear(sample)))};
  return standsStill && seen.looksLikeWaiting;
}

}  // namespace kernlane::recorder
