#include "collector/in_process/stacks/native_stacks.h"

#include <unwind.h>

#include <algorithm>
#include <span>

#include "collector/shared/wire/protocol.h"

namespace kernlane::inject {
namespace {

constexpr std::size_t kMaxStackDepth = 256;
constexpr std::size_t kMaxStacks = 20'000;
/// A program's first steps may meet new stacks for a second. After that, unwinding gets one part in so many.
constexpr std::int64_t kOnePartIn = 50;
constexpr std::int64_t kCredit = kOnePartIn * 1'000'000'000;

struct Walk {
  const void* top;
  std::vector<NativeStacks::Return>& returns;
};

_Unwind_Reason_Code noteFrame(_Unwind_Context* context, void* argument) {
  auto& [top, returns] = *static_cast<Walk*>(argument);
  const auto* slot = cpu::returnAddressSlot(_Unwind_GetCFA(context));
  const std::uint64_t address = _Unwind_GetIP(context);
  if (slot <= top) return _URC_NO_REASON;
  // A signal's frame keeps its address elsewhere, and a fibre's caller lies on another stack.
  constexpr std::ptrdiff_t kLargestFrame = 1 << 20;
  const bool isNext = returns.empty() || (slot > returns.back().slot && slot - returns.back().slot < kLargestFrame);
  if (address == 0 || !isNext || *slot != address) return _URC_END_OF_STACK;
  returns.push_back({slot, address});
  return returns.size() < kMaxStackDepth ? _URC_NO_REASON : _URC_END_OF_STACK;
}

}  // namespace

NativeStacks::Stack* NativeStacks::unwind(const void* top) {
  const std::int64_t began = wire::now();
  if (paidUntil_ > began + kCredit) return nullptr;
  Stack& stack = all_.emplace_back();
  Walk walk{top, stack.returns};
  _Unwind_Backtrace(noteFrame, &walk);
  for (const Return& frame : stack.returns) stack.hash = wire::mix(stack.hash, frame.address);
  paidUntil_ = std::max(paidUntil_, began) + kOnePartIn * (wire::now() - began);
  return &stack;
}

const NativeStacks::Stack* NativeStacks::current() {
  if (all_.size() >= kMaxStacks) {
    byTop_.clear();
    all_.clear();
  }
  const void* top = __builtin_frame_address(0);
  Stack*& first = byTop_[top];
  if (first == nullptr) return first = unwind(top);
  for (Stack* known = first;;) {
    const std::vector<Return>& returns = known->returns;
    std::size_t same = known->checked;
    while (same < returns.size() && *returns[same].slot == returns[same].address) ++same;
    if (same == returns.size()) return known;
    const std::uint64_t found = *returns[same].slot;
    const auto keyOf = [same](std::uint64_t address) { return address * kMaxStackDepth + same; };
    auto fork = known->forks.find(keyOf(found));
    if (fork == known->forks.end()) fork = known->forks.find(keyOf(0));
    if (fork != known->forks.end()) {
      known = fork->second;
      continue;
    }
    Stack* fresh = unwind(top);
    if (fresh == nullptr) return nullptr;
    const bool liesAlike = fresh->returns.size() > same &&
                           std::ranges::equal(std::span(fresh->returns).first(same + 1),
                                              std::span(returns).first(same + 1), {}, &Return::slot, &Return::slot);
    fresh->checked = liesAlike ? same + 1 : 0;
    return known->forks[keyOf(liesAlike ? found : 0)] = fresh;
  }
}

}  // namespace kernlane::inject
