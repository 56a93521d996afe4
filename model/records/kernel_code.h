#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "model/records/instruction_tally.h"

namespace kernlane {

struct CodeLine {
  std::uint32_t file = 0;  ///< A position in its kernel's files.
  std::uint32_t line = 0;
  auto operator<=>(const CodeLine&) const = default;
};

struct Instruction {
  std::uint32_t offset = 0;
  std::string text;             ///< Empty if there was no disassembler.
  std::vector<CodeLine> lines;  ///< Innermost first, then each line into which that one was inlined.
  InstructionTally tally;
  bool operator==(const Instruction&) const = default;
};

struct CodeFile {
  std::string path;
  std::map<std::uint32_t, std::string> text;  ///< By line, of those in and around the kernel.
  bool operator==(const CodeFile&) const = default;
};

/// The inside of one kernel, or of a function that was compiled apart from its kernel.
struct KernelCode {
  std::string kernel;  ///< As in its descriptors.
  std::vector<CodeFile> files;
  std::vector<Instruction> instructions;  ///< By offset.
  bool operator==(const KernelCode&) const = default;
};

/// Shared, since every snapshot of a trace has them.
using KernelCodes = std::vector<std::shared_ptr<const KernelCode>>;

}  // namespace kernlane
