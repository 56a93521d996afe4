#pragma once

#include <optional>

#include "model/trace/trace.h"

namespace kernlane {

/// A kernel that was sampled, under the name that the timeline has for it.
struct SampledKernel {
  Name name;
  std::shared_ptr<const KernelCode> code;
  InstructionTally total;
  /// For each instruction, the user's innermost line or, failing that, its outermost. Line 0 if it has none.
  std::vector<CodeLine> ownLines;

  bool wasCounted() const { return total[Count::Warps] > 0; }
  std::string_view pathOf(CodeLine line) const {
    return line.line != 0 ? code->files[line.file].path : std::string_view();
  }
  std::string_view textOf(CodeLine line) const;
};

/// Those with the most samples first. Several may have one name.
std::vector<SampledKernel> sampledKernels(const Trace& trace);

struct HotLine {
  CodeLine line;
  InstructionTally tally;
};

/// Hottest first. A sample counts where the warp stood, which for a load is where its value is needed.
std::vector<HotLine> hotLines(const SampledKernel& kernel);

/// Nothing without samples.
std::optional<Stall> leadingStall(const InstructionTally& tally);

/// Shares of its samples, largest first, leaving out the slightest.
std::vector<std::pair<Stall, double>> stallShares(const InstructionTally& tally);

/// What is wasteful in the counts, such as "8.0× sectors" for eight times those needed. Empty if nothing is.
std::string wasteIn(const InstructionTally& tally);

}  // namespace kernlane
