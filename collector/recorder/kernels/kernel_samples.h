#pragma once

#include "collector/shared/wire/messages.h"
#include "model/records/catalog.h"
#include "model/system/temporary_folder.h"

namespace kernlane::kernels {

/// What the job's processes have seen inside their kernels, and the machine code that it refers to.
class KernelSamples {
 public:
  void add(const wire::Cubin& piece, std::string_view bytes);
  void add(const wire::InstructionSeen& instruction, std::string_view function, std::string_view tally);
  /// Takes what another run saw of the kernels that are here.
  void add(const KernelSamples& other);

  /// Keeps the kernels with the most samples, of those whose names hold `filter`, and returns their names.
  std::vector<std::string> keepHottest(std::string_view filter, RunInfo& run);

  /// Puts them into `run` with their lines, source and instructions, and says what is missing.
  void describe(RunInfo& run) const;

 private:
  using Function = std::pair<std::string, std::uint32_t>;  ///< Its name, and its cubin's CRC.

  std::filesystem::path cubinPath(std::uint32_t crc) const { return folder_->path() / std::to_string(crc); }

  std::optional<TemporaryFolder> folder_;
  std::string whyNoCubins_;
  std::map<Function, std::map<std::uint32_t, InstructionTally>> tallies_;  ///< By offset.
};

}  // namespace kernlane::kernels
