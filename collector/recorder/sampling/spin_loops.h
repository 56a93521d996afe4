#pragma once

#include <unordered_map>

#include "collector/recorder/unwinding/raw_stack.h"
#include "model/records/stack_writer.h"

namespace kernlane::recorder {

/// Tells a program's own spinning from its work. A thread that spins is found twice running in one small loop with the
/// same values in all of its registers, and that loop pauses or reads an atomic.
class SpinLoops {
 public:
  /// Must be shown each thread's samples in order. If this one spins, so did the one before.
  bool spins(const RawStack& sample, const SampledStack& stack);

 private:
  struct Seen {
    decltype(RawStack::registers) registers{};
    bool looksLikeWaiting = false;
  };
  std::unordered_map<std::uint32_t, Seen> last_;
};

}  // namespace kernlane::recorder
