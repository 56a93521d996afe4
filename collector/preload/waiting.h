#pragma once

#include "collector/preload/interpose.h"
#include "collector/wire/channel.h"

namespace kernlane::preload {

using wire::Object;
using wire::ObjectKind;

/// Going to sleep and waking take about this long, so a shorter call did not wait.
constexpr std::int64_t kShortestWait = 10'000;

/// One call that may block. While it runs, the recorder can see it and read its thread's stack.
class Waiting {
 public:
  /// The function that makes it must be the one that runs the call, since its frame is where the stack is read from.
  [[gnu::always_inline]] Waiting(const Call& call, Object object, const void* holderAt = nullptr,
                                 const wire::MpiPart* part = nullptr)
      : call_(call) {
    Registers registers;
    asm volatile(
        "mov %%rbx, (%0); mov %%rbp, 8(%0); mov %%r12, 16(%0); mov %%r13, 24(%0); mov %%r14, 32(%0);"
        "mov %%r15, 40(%0); mov %%rsp, 48(%0); lea 0(%%rip), %%rax; mov %%rax, 56(%0)"
        :
        : "c"(registers)
        : "rax", "memory");
    begin(registers, object, holderAt, part);
  }

  std::int64_t began() const { return began_; }
  std::int64_t ended() const { return ended_; }
  std::uint64_t site() const { return site_; }
  /// Returns whether it is to be reported: if it took long enough, or goes on with one that timed out.
  bool end(std::int64_t shortest = kShortestWait);
  void report(Object object, bool timedOut = false, std::string_view path = {}) const;

 private:
  using Registers = decltype(wire::OpenWait::Facts::registers);

  void begin(const Registers& registers, Object object, const void* holderAt, const wire::MpiPart* part);

  const Call& call_;
  std::int64_t began_ = 0;
  std::int64_t ended_ = 0;
  std::uint64_t site_ = 0;
  bool isForRanks_ = false;
  bool isProfilers_ = false;
};

/// Which addresses threads are waiting at, so that whoever releases one pays for a message only if it is awaited.
/// Forked processes share the table, as they may share locks.
class Awaited {
 public:
  /// Waits are recorded from then on.
  static void create();
  /// A thread awaits one address at a time.
  static void add(long address);
  static void remove();

  static bool holds(long address) {
    const Entry& entry = entryFor(address);
    if (entry.waiters.load(std::memory_order_relaxed) == 0) return false;
    const long awaited = entry.address.load(std::memory_order_relaxed);
    return awaited == address || awaited == kSeveral;
  }

  struct Entry {
    std::atomic<long> address;
    std::atomic<int> waiters;
  };

 private:
  static constexpr int kBits = 14;
  /// Once two addresses collide, all that share their entry count as awaited, until nobody waits there.
  static constexpr long kSeveral = -1;
  static Entry& entryFor(long address) {
    return table_[static_cast<std::uint64_t>(address) * 0x9e3779b97f4a7c15U >> (64 - kBits)];
  }

  /// At a fixed place, so that looking an address up is one load.
  alignas(4096) static inline constinit std::array<Entry, 1 << kBits> table_{};
};

/// Whether the thread is in a call to MPI. What it waits for meanwhile is that library's business, and is not recorded.
bool isWaitingForRanks();

/// Each is called by the thread in question.
void forgetWaitsInChild();
void endThisThreadsWaits();

}  // namespace kernlane::preload
