#include "collector/recorder/unwinding/inlined_calls.h"

#include <dwarf.h>

#include <fmt/format.h>

#include <ranges>

namespace kernlane::recorder {
namespace {

/// No compiler nests this deep, but a damaged file may.
constexpr int kMaxNesting = 500;

std::uint64_t attributeOf(Dwarf_Die& entry, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  dwarf_formudata(dwarf_attr(&entry, name, &attribute), &value);
  return value;
}

}  // namespace

std::string placeText(const char* file, std::uint64_t line) {
  return file != nullptr && line > 0 ? fmt::format("{}:{}", file, line) : "";
}

InlinedCalls::InlinedCalls(Dwarf_Die unit) : unit_(unit) { walk(unit, 0, 0); }

void InlinedCalls::walk(Dwarf_Die parent, Dwarf_Off function, int depth) {
  Dwarf_Die entry;
  for (int status = dwarf_child(&parent, &entry); status == 0 && depth < kMaxNesting;
       status = dwarf_siblingof(&entry, &entry)) {
    const int tag = dwarf_tag(&entry);
    const Dwarf_Off offset = dwarf_dieoffset(&entry);
    if (tag == DW_TAG_subprogram && function != 0) outerFunctions_[offset] = function;
    if (tag == DW_TAG_inlined_subroutine) {
      Dwarf_Addr base = 0;
      Stretch stretch{.call = offset};
      for (std::ptrdiff_t next = 0; (next = dwarf_ranges(&entry, next, &base, &stretch.begin, &stretch.end)) > 0;)
        stretches_.push_back(stretch);
    }
    if (dwarf_haschildren(&entry) > 0) walk(entry, tag == DW_TAG_subprogram ? offset : function, depth + 1);
  }
}

/// A lambda's body is named after the function that it was written in.
const char* InlinedCalls::functionOf(Dwarf_Die entry, int depth) const {
  Dwarf_Attribute attribute;
  const char* name = dwarf_formstring(dwarf_attr_integrate(&entry, DW_AT_linkage_name, &attribute));
  if (name == nullptr) name = dwarf_diename(&entry);
  if (name == nullptr || !std::string_view(name).starts_with("operator()") || depth == kMaxNesting) return name;
  for (const unsigned link : {DW_AT_abstract_origin, DW_AT_specification}) {
    if (Dwarf_Die origin; dwarf_formref_die(dwarf_attr(&entry, link, &attribute), &origin) != nullptr) entry = origin;
  }
  const auto outer = outerFunctions_.find(dwarf_dieoffset(&entry));
  if (outer == outerFunctions_.end() || dwarf_offdie(dwarf_cu_getdwarf(unit_.cu), outer->second, &entry) == nullptr)
    return name;
  return functionOf(entry, depth + 1);
}

std::vector<InlinedCalls::Call> InlinedCalls::at(Dwarf_Addr address) {
  Dwarf_Files* files = nullptr;
  if (dwarf_getsrcfiles(&unit_, &files, nullptr) != 0) return {};
  std::vector<Call> calls;
  for (const Stretch& stretch : std::views::reverse(stretches_)) {
    Dwarf_Die call;
    if (address < stretch.begin || address >= stretch.end ||
        dwarf_offdie(dwarf_cu_getdwarf(unit_.cu), stretch.call, &call) == nullptr)
      continue;
    const char* name = functionOf(call);
    const char* file = dwarf_filesrc(files, attributeOf(call, DW_AT_call_file), nullptr, nullptr);
    calls.push_back({name != nullptr ? name : "(inlined)", placeText(file, attributeOf(call, DW_AT_call_line))});
  }
  return calls;
}

}  // namespace kernlane::recorder
