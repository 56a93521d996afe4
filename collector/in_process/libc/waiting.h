#pragma once

#include "collector/in_process/base/channel.h"
#include "collector/in_process/libc/interpose.h"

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
    cpu::SavedRegisters registers;
    cpu::saveRegisters(registers);
    begin(registers, object, holderAt, part);
  }

  std::int64_t began() const { return began_; }
  std::int64_t ended() const { return ended_; }
  std::uint64_t site() const { return site_; }
  /// Returns whether it is to be reported: if it took long enough, or goes on with one that timed out.
  bool end(std::int64_t shortest = kShortestWait);
  void report(Object object, bool timedOut = false, std::string_view path = {}) const;

 private:
  void begin(const cpu::SavedRegisters& registers, Object object, const void* holderAt, const wire::MpiPart* part);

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
    const std::uint64_t entry = entryFor(address).load(std::memory_order_relaxed);
    return entry != 0 && (entry >> kCountBits == tagOf(address) || entry >> kCountBits == kSeveral);
  }

  /// One word holds a tag for the address above the count of waiters, so that both change at once. It is 0 if nobody
  /// waits.
  using Entry = std::atomic<std::uint64_t>;

 private:
  static constexpr int kIndexBits = 14;
  static constexpr int kCountBits = 24;
  /// Once two addresses collide, all that share their entry count as awaited, until nobody waits there.
  static constexpr std::uint64_t kSeveral = 0;

  static std::uint64_t hashOf(long address) { return static_cast<std::uint64_t>(address) * wire::kGoldenRatio; }
  static std::uint64_t tagOf(long address) { return hashOf(address) >> kCountBits; }
  static Entry& entryFor(long address) { return table_[hashOf(address) >> (64 - kIndexBits)]; }

  /// It lies at a fixed place, so that looking an address up is one load.
  alignas(cpu::kPageSize) static inline constinit std::array<Entry, 1 << kIndexBits> table_{};
};

/// Tells the recorder that this thread is about to end any wait for the object.
inline void announceWake(ObjectKind kind, std::uint64_t id) { wire::send(wire::Wake{{kind, id}}); }

/// Whether the thread is in a call to MPI. What it waits for meanwhile is that library's business, and is not recorded.
bool isWaitingForRanks();

/// Each is called by the thread in question.
void forgetWaitsInChild();
void endThisThreadsWaits();

}  // namespace kernlane::preload
