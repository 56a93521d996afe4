#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <fstream>

#include "collector/recorder/kernels/cubin.h"
#include "collector/shared/wire/protocol.h"
#include "model/system/subprocess.h"

namespace kernlane::kernels {

std::optional<std::filesystem::path> findDisassembler() {
  const std::string folders = wire::setting("PATH") + ":" + wire::setting("CUDA_HOME") + "/bin:/usr/local/cuda/bin";
  for (const std::string_view folder : absl::StrSplit(folders, ':', absl::SkipEmpty())) {
    std::filesystem::path path = std::filesystem::path(folder) / "nvdisasm";
    if (access(path.c_str(), X_OK) == 0) return path;
  }
  return std::nullopt;
}

bool disassemble(const std::filesystem::path& disassembler, const std::filesystem::path& cubin,
                 CubinFunction& function) {
  const std::filesystem::path listing = cubin.string() + ".txt";
  if (runQuietly({disassembler, "--print-code", "--no-dataflow", "--cuda-function-index",
                  std::to_string(function.symbol), cubin},
                 [] {}, {.output = listing}) != 0)
    return false;
  std::vector<Instruction>& instructions = function.code.instructions;
  std::ifstream file(listing);
  // An instruction reads:   /*00b0*/   STL [R1+0x94], R6 ;
  for (std::string line; std::getline(file, line);) {
    const std::vector<std::string_view> words = absl::StrSplit(line, absl::ByAnyChar(" \t;"), absl::SkipEmpty());
    if (words.size() < 2 || !words[0].starts_with("/*")) continue;
    std::uint32_t offset = 0;
    std::from_chars(words[0].begin() + 2, words[0].end(), offset, 16);
    const auto found = std::ranges::lower_bound(instructions, offset, {}, &Instruction::offset);
    if (found != instructions.end()) found->text = absl::StrJoin(words.begin() + 1, words.end(), " ");
  }
  while (instructions.size() > 1 && instructions.back().text == "NOP") instructions.pop_back();
  return true;
}

}  // namespace kernlane::kernels
