#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "collector/recorder/unwinding/raw_stack.h"

struct Dwfl_Module;

/// Unwinds a copied stack by the call frame information that compilers leave in every binary, so it needs no frame
/// pointers. libdw works out the rules for an address, which takes microseconds. They are kept for the whole range of
/// addresses to which they apply, and applying them takes tens of nanoseconds.
namespace kernlane::recorder {

/// How to get from one frame's registers to its caller's.
class UnwindRule {
 public:
  /// One step of a DWARF expression.
  struct Operation {
    std::uint8_t code = 0;
    std::uint64_t first = 0;
    std::uint64_t second = 0;
  };
  using Expression = std::vector<Operation>;

  /// Nothing at the end of the stack, or of its copy.
  std::optional<cpu::Registers> callerOf(const cpu::Registers& registers, const RawStack& stack) const;

  /// For code that has no rules, such as what a JIT compiler makes.
  static const UnwindRule& byFramePointer();

  Expression frameAddress;
  /// Where the caller's registers are, by their numbers. One that is not listed has not changed.
  std::vector<std::pair<int, Expression>> saved;
  /// The caller was interrupted by a signal, so its address is that of an instruction and not a return address.
  bool isSignalFrame = false;
  bool isOutermost = false;
};

class UnwindTable {
 public:
  const UnwindRule& ruleAt(Dwfl_Module* module, std::uint64_t address);

 private:
  struct Range {
    std::uint64_t begin;
    UnwindRule rule;
  };
  std::map<std::uint64_t, Range> byEnd_;
};

}  // namespace kernlane::recorder
