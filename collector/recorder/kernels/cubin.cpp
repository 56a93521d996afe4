#include "collector/recorder/kernels/cubin.h"

#include <elfutils/libdw.h>
#include <gelf.h>

#include <algorithm>
#include <cstring>

namespace kernlane::kernels {
namespace {

/// Since Volta, which is where PC sampling begins.
constexpr std::uint32_t kInstructionSize = 16;
constexpr std::size_t kDeepestInlining = 32;

struct Section {
  GElf_Shdr header{};
  Elf_Data* data = nullptr;

  int entries() const {
    return data != nullptr && header.sh_entsize != 0 ? static_cast<int>(data->d_size / header.sh_entsize) : 0;
  }
};

Section sectionAt(Elf* elf, std::size_t index) {
  Section section;
  if (Elf_Scn* found = elf_getscn(elf, index); gelf_getshdr(found, &section.header) != nullptr)
    section.data = elf_getdata(found, nullptr);
  return section;
}

Section sectionNamed(Elf* elf, std::string_view wanted) {
  std::size_t names = 0;
  elf_getshdrstrndx(elf, &names);
  for (Elf_Scn* each = nullptr; (each = elf_nextscn(elf, each)) != nullptr;) {
    GElf_Shdr header{};
    const char* name = gelf_getshdr(each, &header) != nullptr ? elf_strptr(elf, names, header.sh_name) : nullptr;
    if (name != nullptr && name == wanted) return sectionAt(elf, elf_ndxscn(each));
  }
  return {};
}

/// Every section begins at address 0. This moves the lines of all but one far away, so that its rows come first: an
/// inlined row names its caller by counting from there.
void relocateLines(Elf* elf, const Section& symbols, std::size_t wanted) {
  constexpr std::uint64_t kFarAway = std::uint64_t{1} << 40;
  const Section lines = sectionNamed(elf, ".debug_line");
  for (const bool hasAddends : {true, false}) {
    const Section table = sectionNamed(elf, hasAddends ? ".rela.debug_line" : ".rel.debug_line");
    for (int i = 0; lines.data != nullptr && lines.data->d_buf != nullptr && i < table.entries(); ++i) {
      GElf_Rela entry{};
      GElf_Rel plain{};
      if (hasAddends) gelf_getrela(table.data, i, &entry);
      if (!hasAddends && gelf_getrel(table.data, i, &plain) != nullptr) entry = {plain.r_offset, plain.r_info, 0};
      GElf_Sym symbol{};
      gelf_getsym(symbols.data, static_cast<int>(GELF_R_SYM(entry.r_info)), &symbol);
      const std::uint64_t address = symbol.st_shndx == wanted ? symbol.st_value + entry.r_addend : kFarAway;
      if (entry.r_offset < lines.data->d_size && lines.data->d_size - entry.r_offset >= sizeof address)
        std::memcpy(static_cast<char*>(lines.data->d_buf) + entry.r_offset, &address, sizeof address);
    }
  }
}

std::vector<CodeLine> linesOf(Dwarf_Lines* table, Dwarf_Line* row, std::vector<CodeFile>& files) {
  std::vector<CodeLine> lines;
  for (std::size_t depth = 0; row != nullptr && depth < kDeepestInlining;
       ++depth, row = dwarf_linecontext(table, row)) {
    const char* source = dwarf_linesrc(row, nullptr, nullptr);
    int number = 0;
    if (source == nullptr || dwarf_lineno(row, &number) != 0 || number <= 0) continue;
    const std::string path = std::filesystem::path(source).lexically_normal();
    const auto file = static_cast<std::uint32_t>(std::ranges::find(files, path, &CodeFile::path) - files.begin());
    if (file == files.size()) files.push_back({path});
    lines.push_back({file, static_cast<std::uint32_t>(number)});
  }
  return lines;
}

void readLines(Elf* elf, CubinFunction& function) {
  KernelCode& code = function.code;
  const std::unique_ptr<Dwarf, decltype(&dwarf_end)> dwarf(dwarf_begin_elf(elf, DWARF_C_READ, nullptr), dwarf_end);
  Dwarf_CU* unit = nullptr;
  Dwarf_Lines* table = nullptr;
  std::size_t count = 0;
  for (Dwarf_Off at = 0;
       dwarf && dwarf_next_lines(dwarf.get(), at, &at, &unit, nullptr, nullptr, &table, &count) == 0;) {
    for (std::size_t i = 0; i + 1 < count; ++i) {
      Dwarf_Line* row = dwarf_onesrcline(table, i);
      Dwarf_Addr from = 0;
      Dwarf_Addr to = 0;
      bool isEnd = false;
      dwarf_lineaddr(row, &from);
      dwarf_lineaddr(dwarf_onesrcline(table, i + 1), &to);
      dwarf_lineendsequence(row, &isEnd);
      to = std::min<Dwarf_Addr>(to, code.instructions.size() * kInstructionSize);
      if (const auto next = function.subroutines.upper_bound(from); next != function.subroutines.end())
        to = std::min<Dwarf_Addr>(to, next->first);
      if (isEnd || from >= to) continue;
      const std::vector<CodeLine> lines = linesOf(table, row, code.files);
      for (; from < to; from += kInstructionSize) code.instructions[from / kInstructionSize].lines = lines;
    }
  }
}

}  // namespace

std::optional<CubinFunction> readFunction(std::string cubin, const std::string& name) {
  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, decltype(&elf_end)> elf(elf_memory(cubin.data(), cubin.size()), elf_end);
  const Section symbols = sectionNamed(elf.get(), ".symtab");
  std::vector<std::pair<GElf_Sym, std::string_view>> all;
  for (int i = 0; i < symbols.entries(); ++i) {
    GElf_Sym symbol{};
    gelf_getsym(symbols.data, i, &symbol);
    const char* found = elf_strptr(elf.get(), symbols.header.sh_link, symbol.st_name);
    all.emplace_back(symbol, found != nullptr && GELF_ST_TYPE(symbol.st_info) == STT_FUNC ? found : "");
  }
  const auto found = std::ranges::find(all, name, [](const auto& entry) { return entry.second; });
  if (found == all.end()) return std::nullopt;
  const std::size_t section = found->first.st_shndx;
  const std::uint64_t size = sectionAt(elf.get(), section).header.sh_size;
  if (size == 0 || size > cubin.size()) return std::nullopt;
  CubinFunction function{.symbol = static_cast<std::size_t>(found - all.begin()),
                         .start = static_cast<std::uint32_t>(found->first.st_value),
                         .code = {name}};
  for (const auto& [symbol, itsName] : all) {
    if (symbol.st_shndx == section && symbol.st_value > 0 && !itsName.empty())
      function.subroutines[static_cast<std::uint32_t>(symbol.st_value)] = itsName;
  }
  for (std::uint32_t offset = 0; offset < size; offset += kInstructionSize)
    function.code.instructions.push_back({offset});
  relocateLines(elf.get(), symbols, section);
  readLines(elf.get(), function);
  return function;
}

void placeSubroutines(CubinFunction& function) {
  std::vector<Instruction>& instructions = function.code.instructions;
  std::vector<CodeLine> callers;
  for (Instruction& instruction : instructions) {
    if (const auto begun = function.subroutines.find(instruction.offset); begun != function.subroutines.end()) {
      const std::string target = "(" + begun->second + ")";
      const auto runs = [&](const Instruction& call) {
        return call.text.find(target) != std::string::npos ? 1 + call.tally[Count::Warps] : 0;
      };
      const Instruction& call = *std::ranges::max_element(instructions, {}, runs);
      callers = runs(call) > 0 ? call.lines : std::vector<CodeLine>();
    }
    if (instruction.lines.empty()) instruction.lines = callers;
  }
}

}  // namespace kernlane::kernels
