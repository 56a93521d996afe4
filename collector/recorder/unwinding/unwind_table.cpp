#include "collector/recorder/unwinding/unwind_table.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include <absl/container/inlined_vector.h>

#include <cstring>

namespace kernlane::recorder {
namespace {

std::optional<std::uint64_t> wordAt(const RawStack& stack, std::uint64_t address) {
  std::uint64_t word = 0;
  const std::uint64_t offset = address - stack.registers[cpu::kStackPointer];
  if (offset > stack.bytes.size() || stack.bytes.size() - offset < sizeof word) return std::nullopt;
  std::memcpy(&word, stack.bytes.data() + offset, sizeof word);
  return word;
}

std::optional<std::uint64_t> combine(std::uint8_t code, std::uint64_t left, std::uint64_t right) {
  switch (code) {
    case DW_OP_plus: return left + right;
    case DW_OP_minus: return left - right;
    case DW_OP_mul: return left * right;
    case DW_OP_and: return left & right;
    case DW_OP_shl: return left << right % 64;
    case DW_OP_ge: return left >= right ? 1 : 0;
    default: return std::nullopt;
  }
}

/// It knows the operations that compilers, linkers and the C library use in call frame information.
std::optional<std::uint64_t> evaluate(const UnwindRule::Expression& expression, const cpu::Registers& registers,
                                      std::uint64_t frameAddress, const RawStack& stack) {
  absl::InlinedVector<std::uint64_t, 4> values;
  for (const auto& [code, first, second] : expression) {
    std::optional<std::uint64_t> value;
    const auto pop = [&] {
      const std::uint64_t top = values.empty() ? 0 : values.back();
      if (!values.empty()) values.pop_back();
      return top;
    };
    if (code == DW_OP_call_frame_cfa) {
      value = frameAddress;
    } else if (code == DW_OP_plus_uconst) {
      value = pop() + first;
    } else if (code == DW_OP_deref) {
      value = wordAt(stack, pop());
    } else if (code == DW_OP_bregx) {
      if (first < registers.size()) value = registers[first] + second;
    } else if (code >= DW_OP_lit0 && code <= DW_OP_lit31) {
      value = code - DW_OP_lit0;
    } else if (code >= DW_OP_const1u && code <= DW_OP_consts) {
      value = first;
    } else {
      const std::uint64_t right = pop();
      value = combine(code, pop(), right);
    }
    if (!value) return std::nullopt;
    values.push_back(*value);
  }
  return values.empty() ? std::nullopt : std::optional(values.back());
}

/// Rewrites each way of naming a register as DW_OP_bregx, and a location as the value that lies there.
UnwindRule::Expression expressionFor(std::span<const Dwarf_Op> operations, bool isLocation) {
  UnwindRule::Expression expression;
  for (const Dwarf_Op& operation : operations) {
    if (operation.atom >= DW_OP_breg0 && operation.atom <= DW_OP_breg31) {
      expression.push_back({DW_OP_bregx, static_cast<std::uint64_t>(operation.atom - DW_OP_breg0), operation.number});
    } else if (operation.atom == DW_OP_regx) {
      expression.push_back({DW_OP_bregx, operation.number, 0});
    } else if (operation.atom != DW_OP_stack_value) {
      expression.push_back({operation.atom, operation.number, operation.number2});
    }
    isLocation &= operation.atom != DW_OP_regx && operation.atom != DW_OP_stack_value;
  }
  if (isLocation) expression.push_back({DW_OP_deref});
  return expression;
}

UnwindRule ruleOf(Dwarf_Frame* frame, int returnAddressRegister) {
  UnwindRule rule;
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  if (dwarf_frame_cfa(frame, &operations, &count) == 0) rule.frameAddress = expressionFor({operations, count}, false);
  for (const int number : cpu::kSavedRegisterNumbers) {
    const bool isReturnAddress = number == cpu::kInstructionPointer;
    Dwarf_Op room[3];
    if (dwarf_frame_register(frame, isReturnAddress ? returnAddressRegister : number, room, &operations, &count) != 0)
      count = 0;
    if (count > 0) rule.saved.emplace_back(number, expressionFor({operations, count}, true));
    if (isReturnAddress) rule.isOutermost = count == 0;
  }
  return rule;
}

}  // namespace

std::optional<cpu::Registers> UnwindRule::callerOf(const cpu::Registers& registers, const RawStack& stack) const {
  const std::optional<std::uint64_t> frame = evaluate(frameAddress, registers, 0, stack);
  if (!frame || isOutermost) return std::nullopt;
  cpu::Registers caller = registers;
  caller[cpu::kStackPointer] = *frame;
  for (const auto& [number, expression] : saved) {
    // As a function ends, a register's saved value lies below the stack pointer, but is back in the register.
    const std::optional<std::uint64_t> value = evaluate(expression, registers, *frame, stack);
    if (!value && number == cpu::kInstructionPointer) return std::nullopt;
    caller[number] = value.value_or(caller[number]);
  }
  const bool goesOutward = isSignalFrame || caller[cpu::kStackPointer] > registers[cpu::kStackPointer];
  return goesOutward && caller[cpu::kInstructionPointer] != 0 ? std::optional(caller) : std::nullopt;
}

const UnwindRule& UnwindRule::byFramePointer() {
  // The frame pointer points at its own saved value, which the return address follows.
  constexpr std::uint64_t kWord = sizeof(std::uint64_t);
  static const UnwindRule rule{
      .frameAddress = {{DW_OP_bregx, cpu::kFramePointer, 2 * kWord}},
      .saved = {{cpu::kFramePointer, {{DW_OP_bregx, cpu::kFramePointer, 0}, {DW_OP_deref}}},
                {cpu::kInstructionPointer, {{DW_OP_bregx, cpu::kFramePointer, kWord}, {DW_OP_deref}}}}};
  return rule;
}

const UnwindRule& UnwindTable::ruleAt(Dwfl_Module* module, std::uint64_t address) {
  if (const auto known = byEnd_.upper_bound(address); known != byEnd_.end() && known->second.begin <= address)
    return known->second.rule;
  // Go has only the second kind of table.
  for (const auto findTable : {dwfl_module_eh_cfi, dwfl_module_dwarf_cfi}) {
    Dwarf_Addr bias = 0;
    Dwarf_CFI* table = findTable(module, &bias);
    Dwarf_Frame* found = nullptr;
    if (table == nullptr || dwarf_cfi_addrframe(table, address - bias, &found) != 0) continue;
    const std::unique_ptr<Dwarf_Frame, void (*)(void*)> frame(found, std::free);
    Dwarf_Addr end = 0;
    bool isSignalFrame = false;
    UnwindRule rule = ruleOf(found, dwarf_frame_info(found, nullptr, &end, &isSignalFrame));
    rule.isSignalFrame = isSignalFrame;
    // A range begins at the lowest address asked for, which is certain to lie in it.
    return byEnd_.insert_or_assign(std::max(end + bias, address + 1), Range{address, std::move(rule)})
        .first->second.rule;
  }
  return UnwindRule::byFramePointer();
}

}  // namespace kernlane::recorder
