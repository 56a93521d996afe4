#pragma once

#include <cstdint>
#include <deque>
#include <unordered_map>
#include <vector>

namespace kernlane::inject {

/// One thread's native stacks. Unwinding takes a microsecond a frame, so each stack is unwound once. After that it is
/// known by its return addresses, which lie where they lay before: a check of a nanosecond a frame, and exact.
class NativeStacks {
 public:
  struct Return {
    const std::uint64_t* slot;
    std::uint64_t address;
  };
  struct Stack {
    std::vector<Return> returns;  ///< Innermost first.
    std::uint64_t hash = 0;
    std::size_t checked = 0;  ///< So many are known to match by the time that a search gets here.
    /// By where another stack first differs, and what it has there; 0 if its frames have other sizes.
    std::unordered_map<std::uint64_t, Stack*> forks;
  };

  /// The caller's. Null if it is new, and unwinding has had its share of the thread's time.
  [[gnu::noinline]] const Stack* current();

 private:
  Stack* unwind(const void* top);

  std::unordered_map<const void*, Stack*> byTop_;
  std::deque<Stack> all_;
  std::int64_t paidUntil_ = 0;
};

}  // namespace kernlane::inject
