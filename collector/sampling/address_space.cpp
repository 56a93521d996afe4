#include "collector/sampling/address_space.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/auxv.h>

#include <cstring>
#include <ranges>
#include <utility>

#include "model/records/frameworks.h"
#include "model/records/names.h"

namespace kernlane::recorder {
namespace {

constexpr std::size_t kDeepestStack = 256;

int openModule(Dwfl_Module* module, void** /*user*/, const char* name, Dwarf_Addr start, char** /*file*/, Elf** elf) {
  if (name[0] == '/') return open(name, O_RDONLY | O_CLOEXEC);
  // The kernel gives every process the same vDSO, so ours stands in for the program's.
  Dwarf_Addr end = 0;
  dwfl_module_info(module, nullptr, nullptr, &end, nullptr, nullptr, nullptr, nullptr);
  static std::string copy(reinterpret_cast<const char*>(getauxval(AT_SYSINFO_EHDR)), end - start);
  *elf = elf_memory(copy.data(), copy.size());
  return -1;
}

const Dwfl_Callbacks kFinders{.find_elf = openModule, .find_debuginfo = [](auto...) { return -1; }};

const RawStack& sampleIn(void* argument) { return **static_cast<const RawStack**>(argument); }

const Dwfl_Thread_Callbacks kSampleReaders{
    .next_thread = [](Dwfl*, void*, void**) { return 0; },
    .get_thread = [](Dwfl*, pid_t, void* argument, void** forThread) { return (*forThread = argument) != nullptr; },
    .memory_read =
        [](Dwfl*, Dwarf_Addr address, Dwarf_Word* word, void* argument) {
          const RawStack& sample = sampleIn(argument);
          const std::uint64_t offset = address - sample.registers[RawStack::kStackPointer];
          const bool wasCopied = offset < sample.bytes.size() && offset + sizeof *word <= sample.bytes.size();
          if (wasCopied) std::memcpy(word, sample.bytes.data() + offset, sizeof *word);
          return wasCopied;
        },
    .set_initial_registers =
        [](Dwfl_Thread* thread, void* argument) {
          return dwfl_thread_state_registers(thread, 0, std::size(sampleIn(argument).registers),
                                             sampleIn(argument).registers.data());
        }};

/// A lambda's body is named after the function that it was written in.
const char* functionOf(Dwarf_Die entry) {
  Dwarf_Attribute attribute;
  const char* name = dwarf_formstring(dwarf_attr_integrate(&entry, DW_AT_linkage_name, &attribute));
  if (name == nullptr) name = dwarf_diename(&entry);
  if (name == nullptr || !std::string_view(name).starts_with("operator()")) return name;
  for (const unsigned link : {DW_AT_abstract_origin, DW_AT_specification}) {
    if (Dwarf_Die origin; dwarf_formref_die(dwarf_attr(&entry, link, &attribute), &origin) != nullptr) entry = origin;
  }
  Dwarf_Die* scopes = nullptr;
  const int count = dwarf_getscopes_die(&entry, &scopes);
  for (int i = 1; i < count; ++i) {
    if (dwarf_tag(&scopes[i]) != DW_TAG_subprogram) continue;
    name = functionOf(scopes[i]);
    break;
  }
  std::free(scopes);
  return name;
}

std::string_view pathOf(Dwfl_Module* module) {
  return dwfl_module_info(module, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr);
}

std::string placeText(const char* file, std::uint64_t line) {
  return file != nullptr && line > 0 ? fmt::format("{}:{}", file, line) : "";
}

std::uint64_t numberIn(Dwarf_Die& entry, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  dwarf_formudata(dwarf_attr(&entry, name, &attribute), &value);
  return value;
}

/// The functions inlined at `address`, innermost first, each with the place that called it.
std::vector<std::pair<std::string, std::string>> inlinedAt(Dwfl_Module* module, Dwarf_Addr address) {
  Dwarf_Addr bias = 0;
  Dwarf_Die* unit = dwfl_module_addrdie(module, address, &bias);
  Dwarf_Files* files = nullptr;
  Dwarf_Die* lexical = nullptr;
  if (unit == nullptr || dwarf_getsrcfiles(unit, &files, nullptr) != 0 ||
      dwarf_getscopes(unit, address - bias, &lexical) <= 0)
    return {};
  Dwarf_Die* scopes = nullptr;
  const int count = dwarf_getscopes_die(lexical, &scopes);
  std::vector<std::pair<std::string, std::string>> found;
  for (int i = 0; i < count; ++i) {
    if (dwarf_tag(&scopes[i]) != DW_TAG_inlined_subroutine) continue;
    const char* name = functionOf(scopes[i]);
    found.emplace_back(name != nullptr ? name : "(inlined)",
                       placeText(dwarf_filesrc(files, numberIn(scopes[i], DW_AT_call_file), nullptr, nullptr),
                                 numberIn(scopes[i], DW_AT_call_line)));
  }
  std::free(scopes);
  std::free(lexical);
  return found;
}

}  // namespace

AddressSpace::AddressSpace() : session_(dwfl_begin(&kFinders)) {}
AddressSpace::~AddressSpace() { dwfl_end(session_); }

void AddressSpace::setModules(const std::vector<procfs::Module>& modules) {
  if (modules == modules_) return;
  // What was learnt stays true while libraries are only added.
  if (!std::ranges::includes(modules, modules_)) {
    symbols_.clear();
    frames_.clear();
    dwfl_end(std::exchange(session_, dwfl_begin(&kFinders)));
    attached_ = false;
  }
  modules_ = modules;
  dwfl_report_begin(session_);
  for (const procfs::Module& module : modules)
    dwfl_report_module(session_, module.path.c_str(), module.start, module.end);
  dwfl_report_end(session_, nullptr, nullptr);
  if (!attached_) attached_ = dwfl_attach_state(session_, nullptr, 1, &kSampleReaders, static_cast<void*>(&current_));
}

std::vector<std::uint64_t> AddressSpace::addressesOf(const RawStack& sample) {
  current_ = &sample;
  std::vector<Dwarf_Addr> addresses = sample.returns;
  for (Dwarf_Addr& address : addresses) --address;  // a return address lies after its call
  const auto note = [](Dwfl_Frame* frame, void* list) -> int {
    auto& found = *static_cast<std::vector<Dwarf_Addr>*>(list);
    Dwarf_Addr address = 0;
    bool isExact = false;
    if (found.size() == kDeepestStack || !dwfl_frame_pc(frame, &address, &isExact)) return DWARF_CB_ABORT;
    found.push_back(isExact ? address : address - 1);
    return DWARF_CB_OK;
  };
  if (attached_ && sample.kind != RawStack::Kind::Call) dwfl_getthread_frames(session_, 1, note, &addresses);
  return addresses;
}

SampledStack AddressSpace::unwind(const RawStack& sample) {
  SampledStack stack;
  bool isInRecordedCall = false;
  for (const std::vector addresses = addressesOf(sample); const Dwarf_Addr address : std::views::reverse(addresses)) {
    Dwfl_Module* module = dwfl_addrmodule(session_, address);
    if (module == nullptr) continue;
    if (pathOf(module).ends_with("libkernlane-preload.so")) {
      // It also starts each thread, but then no code of the program lies outside it.
      isInRecordedCall = !stack.empty() && stack.back().author != Author::System;
      continue;
    }
    for (const SampledFrame& frame : framesAt(address)) {
      const bool repeatsALibrary =
          frame.function.starts_with('[') && !stack.empty() && stack.back().function == frame.function;
      if (repeatsALibrary) continue;
      stack.push_back(frame);
      // Like the driver's, this spinning is no wait of its own.
      if (isInRecordedCall && frame.part == SampledFrame::Part::Team) stack.back().part = SampledFrame::Part::Driver;
    }
  }
  if (stack.empty()) stack.push_back({"[unknown code]"});
  disownKernelWrappers(stack);
  mergePython(stack, sample.python);
  return stack;
}

const std::vector<SampledFrame>& AddressSpace::framesAt(std::uint64_t address) {
  std::vector<SampledFrame>& frames = frames_[address];
  if (!frames.empty()) return frames;
  Dwfl_Module* module = dwfl_addrmodule(session_, address);
  const std::string library(pathOf(module));
  const SampledFrame::Part part = partOf(library);
  std::string place;
  const auto add = [&](const std::string& function) {
    frames.insert(frames.begin(),
                  {function, place.empty() ? library : place, authorOf(function, library, place), part});
  };
  // The interpreter's frames give way to Python's, and its tables are slow to search.
  if (part != SampledFrame::Part::Interpreter) {
    int line = 0;
    const char* file = dwfl_lineinfo(dwfl_module_getsrc(module, address), nullptr, &line, nullptr, nullptr, nullptr);
    place = placeText(file, line);
    for (const auto& [function, calledFrom] : inlinedAt(module, address)) {
      add(function);
      place = calledFrom;
    }
  }
  const char* symbol = symbolAt(module, address);
  // The compiler's clones, such as f.constprop.0, are the same function to its author.
  add(symbol != nullptr   ? std::string(symbol, 1 + std::strcspn(symbol + 1, ".@"))
      : library[0] == '[' ? library
                          : nameOfUnknownIn(library));
  return frames;
}

/// elfutils searches a module's symbols one by one, and PyTorch has half a million.
const char* AddressSpace::symbolAt(Dwfl_Module* module, std::uint64_t address) {
  const auto [entry, added] = symbols_.try_emplace(module);
  std::map<std::uint64_t, Symbol>& table = entry->second;
  for (int i = 1, count = added ? dwfl_module_getsymtab(module) : 0; i < count; ++i) {
    GElf_Sym symbol;
    GElf_Addr start = 0;
    const char* name = dwfl_module_getsym_info(module, i, &symbol, &start, nullptr, nullptr, nullptr);
    if (name == nullptr || name[0] == 0 || GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_size == 0) continue;
    if (Symbol& known = table[start]; known.name == nullptr || known.name[0] == '_')
      known = {start + symbol.st_size, name};
  }
  const auto after = table.upper_bound(address);
  return after != table.begin() && address < std::prev(after)->second.end ? std::prev(after)->second.name : nullptr;
}

}  // namespace kernlane::recorder
