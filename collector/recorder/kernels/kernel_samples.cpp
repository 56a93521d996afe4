#include "collector/recorder/kernels/kernel_samples.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <set>
#include <sstream>

#include "collector/recorder/kernels/cubin.h"
#include "model/records/demangle.h"
#include "model/records/frameworks.h"
#include "model/records/units.h"
#include "model/system/source_file.h"

namespace kernlane::kernels {
namespace {

/// Each costs a run of the disassembler, and a few patched launches. A framework has hundreds, most of them brief.
constexpr std::size_t kMaxKernels = 40;
constexpr std::uint64_t kLargestCubin = 1 << 30;
/// Enough to show a kernel's head, and what the compiler left out between two lines.
constexpr std::uint32_t kLinesAround = 4;

void addSource(KernelCode& code) {
  std::set<CodeLine> used;
  for (const Instruction& instruction : code.instructions)
    used.insert(instruction.lines.begin(), instruction.lines.end());
  for (std::uint32_t index = 0; index < code.files.size(); ++index) {
    CodeFile& file = code.files[index];
    // Somebody else's text is not ours to put into a file that gets mailed.
    const auto source = authorOf("", "", file.path) == Author::User ? readSourceFile(file.path) : std::nullopt;
    if (!source) continue;
    std::uint32_t number = 0;
    for (const std::string_view text : absl::StrSplit(source->text, '\n')) {
      ++number;
      const auto next = used.lower_bound({index, number - std::min(number, kLinesAround)});
      if (next != used.end() && *next <= CodeLine{index, number + kLinesAround})
        file.text[number] = absl::StripTrailingAsciiWhitespace(text);
    }
  }
}

}  // namespace

void KernelSamples::add(const wire::Cubin& piece, std::string_view bytes) try {
  if (piece.offset > kLargestCubin) return;
  if (!folder_) folder_.emplace();
  const std::filesystem::path path = cubinPath(piece.crc);
  // Every rank sends the same bytes.
  std::ofstream file(path, std::filesystem::exists(path) ? std::ios::in : std::ios::out);
  file.seekp(static_cast<std::streamoff>(piece.offset)) << bytes;
} catch (const std::runtime_error& error) {  // the timeline must go on
  whyNoCubins_ = std::string(": ") + error.what();
}

void KernelSamples::add(const wire::InstructionSeen& instruction, std::string_view function, std::string_view tally) {
  InstructionTally more;
  tally.copy(reinterpret_cast<char*>(&more), sizeof more);
  tallies_[{std::string(function), instruction.crc}][instruction.offset].add(more);
}

void KernelSamples::add(const KernelSamples& other) {
  for (const auto& [function, tallies] : other.tallies_) {
    if (!tallies_.contains(function)) continue;
    for (const auto& [offset, tally] : tallies) tallies_[function][offset].add(tally);
  }
}

std::vector<std::string> KernelSamples::keepHottest(std::string_view filter, RunInfo& run) {
  std::erase_if(tallies_,
                [&](const auto& entry) { return demangle(entry.first.first).find(filter) == std::string::npos; });
  std::multimap<double, Function, std::greater<>> bySamples;
  double all = 0;
  for (const auto& [function, tallies] : tallies_) {
    double samples = 0;
    for (const auto& entry : tallies) samples += entry.second.samples();
    bySamples.emplace(samples, function);
    all += samples;
  }
  std::vector<std::string> names;
  double leftOut = 0;
  for (const auto& [samples, function] : bySamples) {
    if (names.size() < kMaxKernels) {
      names.push_back(function.first);
    } else {
      leftOut += samples;
      tallies_.erase(function);
    }
  }
  if (bySamples.size() > names.size())
    run.warn(fmt::format("The code of {} is left out, with {} of the samples: --kernels chooses others.",
                         countOf(std::ssize(bySamples) - std::ssize(names), "brief kernel"),
                         formatShare(leftOut / all)));
  return names;
}

void KernelSamples::describe(RunInfo& run) const {
  const std::optional<std::filesystem::path> disassembler = findDisassembler();
  std::int64_t unread = 0;
  std::int64_t withoutText = 0;
  std::int64_t withoutLines = 0;
  std::int64_t uncounted = 0;
  for (const auto& [key, tallies] : tallies_) {
    const auto& [name, crc] = key;
    std::ostringstream cubin;
    if (folder_) cubin << std::ifstream(cubinPath(crc)).rdbuf();
    std::optional<CubinFunction> function = readFunction(std::move(cubin).str(), name);
    if (!function) {
      ++unread;
      function.emplace().code.kernel = name;
      for (const auto& entry : tallies) function->code.instructions.push_back({entry.first});
    } else if (!disassembler || !disassemble(*disassembler, cubinPath(crc), *function)) {
      ++withoutText;
    }
    for (Instruction& instruction : function->code.instructions) {
      if (const auto seen = tallies.find(instruction.offset - function->start); seen != tallies.end())
        instruction.tally = seen->second;
    }
    placeSubroutines(*function);
    addSource(function->code);
    if (std::ranges::none_of(tallies, [](const auto& entry) { return entry.second[Count::Warps] > 0; })) ++uncounted;
    if (function->symbol != 0 && function->code.files.empty() && !hasTrait(demangle(name), Trait::LibraryKernel))
      ++withoutLines;
    run.kernelCodes.push_back(std::make_shared<KernelCode>(std::move(function->code)));
  }
  if (unread > 0)
    run.warn(fmt::format("The machine code of {} could not be read{}.", countOf(unread, "kernel"), whyNoCubins_));
  if (withoutLines > 0)
    run.warn(fmt::format("There are instructions but no lines for {}: compile with -lineinfo.",
                         countOf(withoutLines, "kernel")));
  if (uncounted > 0)
    run.warn(fmt::format("{} sampled but not counted, as those in graphs are, so no fault is looked for there.",
                         countOf(uncounted, "kernel") + (uncounted > 1 ? " were" : " was")));
  if (withoutText > 0)
    run.warn(fmt::format("The instructions of {} are not shown, and only uncoalesced access is looked for there: {}.",
                         countOf(withoutText, "kernel"),
                         disassembler ? "nvdisasm could not read them" : "put NVIDIA's nvdisasm on the PATH"));
}

}  // namespace kernlane::kernels
