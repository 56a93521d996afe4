#pragma once

#include <filesystem>
#include <optional>

#include "model/records/kernel_code.h"

/// Reads a module's machine code, which is an ELF file.
namespace kernlane::kernels {

struct CubinFunction {
  std::size_t symbol = 0;
  std::uint32_t start = 0;  ///< Within its section, which it shares with the functions that only it calls.
  std::map<std::uint32_t, std::string> subroutines;  ///< Those functions, by where they begin.
  KernelCode code;                                   ///< Of that whole section, with lines but no text.
};

/// Nothing if the cubin is damaged or has no such function.
std::optional<CubinFunction> readFunction(std::string cubin, const std::string& name);

/// A maths routine has no lines of its own, so it gets those of the call that runs most. That takes text and tallies.
void placeSubroutines(CubinFunction& function);

/// NVIDIA's, wherever it is installed.
std::optional<std::filesystem::path> findDisassembler();

/// Gives each instruction its text, and returns whether that worked.
bool disassemble(const std::filesystem::path& disassembler, const std::filesystem::path& cubin,
                 CubinFunction& function);

}  // namespace kernlane::kernels
