#include "collector/in_process/libc/waiting.h"

#include <sys/mman.h>

#include <utility>

#include "collector/in_process/libc/code_owners.h"

namespace kernlane::preload {
namespace {

struct ThreadState {
  wire::OpenWait* open = nullptr;
  const char* shownName = nullptr;  ///< The call that stands there.
  Awaited::Entry* awaited = nullptr;
  bool hasLookedForSlot = false;
  bool isWaitingForRanks = false;
  std::uint64_t timedOutAt = 0;  ///< The site of its last wait, if that ran out of time.
};

constinit thread_local ThreadState self;

wire::OpenWait* takeSlot() {
  wire::Ring* ring = wire::sharedRing();
  return ring != nullptr ? wire::takeSlot(*ring, ring->openWaits, ring->openWaitsEverUsed) : nullptr;
}

}  // namespace

void Waiting::begin(const cpu::SavedRegisters& registers, Object object, const void* holderAt,
                    const wire::MpiPart* part) {
  // Wrappers make one caller of many places that lock, so the lock tells those apart.
  site_ = wire::mix(wire::mix(0, registers[cpu::kSavedStackPointer]), reinterpret_cast<std::uintptr_t>(call_.caller)) +
          (object.kind == ObjectKind::Lock ? object.id : 0);
  began_ = wire::now();
  // CUPTI's threads wake one another, which would lead the critical path away from the program.
  isProfilers_ = ownerOf(call_.caller) == CodeOwner::Profiler;
  if (self.isWaitingForRanks || isProfilers_) return;
  self.isWaitingForRanks = isForRanks_ = object.kind == ObjectKind::Ranks;
  if (!std::exchange(self.hasLookedForSlot, true)) self.open = takeSlot();
  if (self.open == nullptr) return;
  self.open->began.store(0, std::memory_order_release);
  wire::OpenWait::Facts& facts = self.open->facts;
  facts.object = object;
  facts.site = site_;
  facts.holderAt = reinterpret_cast<std::uintptr_t>(holderAt);
  wire::copyUnseen(&facts.registers, &registers, sizeof facts.registers);
  if (part != nullptr) wire::copyUnseen(&facts.part, part, sizeof facts.part);
  if (std::exchange(self.shownName, call_.name) != call_.name) {
    std::size_t size = 0;
    for (; call_.name[size] != 0 && size + 1 < sizeof facts.call; ++size) facts.call[size] = call_.name[size];
    facts.call[size] = 0;
  }
  self.open->began.store(began_, std::memory_order_release);
}

bool Waiting::end(std::int64_t shortest) {
  if (isProfilers_ || (self.isWaitingForRanks && !isForRanks_)) return false;
  self.isWaitingForRanks = false;
  if (self.open != nullptr) self.open->began.store(0, std::memory_order_release);
  ended_ = wire::now();
  return std::exchange(self.timedOutAt, 0) == site_ || ended_ - began_ >= shortest;
}

void Waiting::report(Object object, bool timedOut, std::string_view path) const {
  if (timedOut && ended_ - began_ >= kShortestWait) self.timedOutAt = site_;
  wire::sendAt(ended_, wire::Wait{began_, object, site_, timedOut ? 1U : 0U}, call_.name, path);
}

void Awaited::create() {
  recordsWaits = wire::systemCall(SYS_mmap, &table_, sizeof table_, PROT_READ | PROT_WRITE,
                                  MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1, 0) >= 0;
}

void Awaited::add(long address) {
  remove();  // The last wait may have been left by longjmp.
  Entry& entry = *(self.awaited = &entryFor(address));
  for (std::uint64_t before = entry;;) {
    const bool isOnlyAddress = before == 0 || before >> kCountBits == tagOf(address);
    const std::uint64_t waiters = before % (1U << kCountBits) + 1;
    if (entry.compare_exchange_weak(before, (isOnlyAddress ? tagOf(address) : kSeveral) << kCountBits | waiters))
      return;
  }
}

void Awaited::remove() {
  Entry* entry = std::exchange(self.awaited, nullptr);
  if (entry == nullptr) return;
  for (std::uint64_t before = *entry;;) {
    const bool isLast = before % (1U << kCountBits) <= 1;
    if (entry->compare_exchange_weak(before, isLast ? 0 : before - 1)) return;
  }
}

bool isWaitingForRanks() { return self.isWaitingForRanks; }

void forgetWaitsInChild() { self = {}; }

void endThisThreadsWaits() {
  Awaited::remove();
  self.hasLookedForSlot = true;
  if (wire::OpenWait* open = std::exchange(self.open, nullptr)) {
    open->began = 0;
    open->tid = 0;
  }
}

}  // namespace kernlane::preload
