#include "collector/recorder/unwinding/binary.h"

#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <sys/auxv.h>

#include "collector/recorder/system/posix.h"
#include "model/records/frameworks.h"

namespace kernlane::recorder {
namespace {

int openElf(Dwfl_Module* module, void** /*user*/, const char* name, Dwarf_Addr start, char** /*file*/, Elf** elf) {
  if (name[0] == '/') {
    // A job may map more files than we may hold open.
    const FileDescriptor file(open(name, O_RDONLY | O_CLOEXEC));
    *elf = elf_begin(file.get(), ELF_C_READ_MMAP_PRIVATE, nullptr);
    elf_cntl(*elf, ELF_C_FDREAD);
    return -1;
  }
  // The kernel gives every process the same vDSO, so ours stands in for the program's.
  Dwarf_Addr end = 0;
  dwfl_module_info(module, nullptr, nullptr, &end, nullptr, nullptr, nullptr, nullptr);
  static std::string copy(reinterpret_cast<const char*>(getauxval(AT_SYSINFO_EHDR)), end - start);
  *elf = elf_memory(copy.data(), copy.size());
  return -1;
}

const Dwfl_Callbacks kFinders{.find_elf = openElf, .find_debuginfo = [](auto...) { return -1; }};

}  // namespace

std::string_view withoutCloneSuffix(std::string_view symbol) {
  // Other dots are part of the name, as in Go's main.descend.
  for (const std::string_view suffix :
       {"@", ".cold", ".constprop.", ".isra.", ".part.", ".clone.", ".lto_priv.", ".llvm.", ".localalias", "._omp_",
        ".omp_outlined", ".__uniq.", ".specialized."}) {
    const std::size_t at = symbol.find(suffix, 1);
    const std::size_t after = at + suffix.size();
    const bool isWholeWord =
        at != std::string_view::npos &&
        (std::isalpha(suffix.back()) == 0 || after == symbol.size() || std::isalpha(symbol[after]) == 0);
    if (isWholeWord) symbol = symbol.substr(0, at);
  }
  return symbol;
}

Binary::Binary(const procfs::Module& module)
    : path_(module.path),
      start_(module.start),
      session_(dwfl_begin(&kFinders), dwfl_end),
      module_(dwfl_report_module(session_.get(), path_.c_str(), module.start, module.end)) {
  dwfl_report_end(session_.get(), nullptr, nullptr);
}

const std::vector<SampledFrame>& Binary::framesAt(std::uint64_t offset) {
  std::vector<SampledFrame>& frames = frames_[offset];
  if (!frames.empty()) return frames;
  const std::uint64_t address = start_ + offset;
  const SampledFrame::Part part = partOf(path_);
  std::string place;
  const auto add = [&](const std::string& function) {
    frames.insert(frames.begin(), {function, place.empty() ? path_ : place, authorOf(function, path_, place), part});
  };
  // The interpreter's frames give way to Python's, so they need no lines.
  if (part != SampledFrame::Part::Interpreter) {
    int line = 0;
    const char* file = dwfl_lineinfo(dwfl_module_getsrc(module_, address), nullptr, &line, nullptr, nullptr, nullptr);
    place = placeText(file, line);
    for (const auto& [function, calledFrom] : inlinedAt(address)) {
      add(function);
      place = calledFrom;
    }
  }
  const char* symbol = symbolAt(address);
  add(symbol != nullptr ? std::string(withoutCloneSuffix(symbol)) : path_[0] == '[' ? path_ : nameOfUnknownIn(path_));
  return frames;
}

std::vector<InlinedCalls::Call> Binary::inlinedAt(std::uint64_t address) {
  Dwarf_Addr bias = 0;
  Dwarf_Die* unit = dwfl_module_addrdie(module_, address, &bias);
  if (unit == nullptr) return {};
  return units_.try_emplace(dwarf_dieoffset(unit), *unit).first->second.at(address - bias);
}

/// elfutils searches a module's symbols one by one, and PyTorch has half a million.
const char* Binary::symbolAt(std::uint64_t address) {
  if (!symbols_) {
    std::vector<Symbol>& all = symbols_.emplace();
    for (int i = 1, count = dwfl_module_getsymtab(module_); i < count; ++i) {
      GElf_Sym symbol;
      GElf_Addr start = 0;
      const char* name = dwfl_module_getsym_info(module_, i, &symbol, &start, nullptr, nullptr, nullptr);
      if (name != nullptr && GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_size != 0)
        all.push_back({start, start + symbol.st_size, name});
    }
    std::ranges::stable_sort(all, {}, &Symbol::begin);
  }
  const auto after = std::ranges::upper_bound(*symbols_, address, {}, &Symbol::begin);
  if (after == symbols_->begin()) return nullptr;
  // Of several names for one function, the public one has no underscore.
  const auto first = std::ranges::lower_bound(*symbols_, after[-1].begin, {}, &Symbol::begin);
  const auto best = std::find_if(first, after - 1, [](const Symbol& symbol) { return symbol.name[0] != '_'; });
  return address < best->end && best->name[0] != '\0' ? best->name : nullptr;
}

}  // namespace kernlane::recorder
