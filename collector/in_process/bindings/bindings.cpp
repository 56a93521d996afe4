#include "collector/in_process/bindings/bindings.h"

#include <dlfcn.h>
#include <sys/mman.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "collector/in_process/base/channel.h"

namespace kernlane::preload {
namespace {

constinit std::size_t objectsOffered = 0;
constinit std::uint64_t unloadsSeen = 0;

/// A child that was forked while we held the loader's list would find it locked for ever, so forks wait for this.
constinit wire::SpinLock forkBarrier;

[[gnu::constructor(102)]] void holdForksBack() {
  const auto release = [] { forkBarrier.unlock(); };
  pthread_atfork([] { forkBarrier.lock(); }, release, release);
}

/// Calls `work(loads)`, with the number of objects that have ever been loaded.
template <class Work>
void holdLoadersList(Work work) {
  const std::scoped_lock lock(forkBarrier);
  wire::anyLoadedObject([&](const dl_phdr_info& first) {
    work(first.dlpi_adds);
    return true;
  });
}

bool isLoaded(const void* code) {
  return wire::anyLoadedObject([code](const dl_phdr_info& object) {
    return wire::segmentHolding(object, reinterpret_cast<std::uintptr_t>(code)) != nullptr;
  });
}

bool writeSlot(const dl_phdr_info& object, std::uintptr_t slot, void* value) {
  const Elf64_Phdr* segment = wire::segmentHolding(object, slot);
  if (segment == nullptr || (segment->p_flags & PF_W) == 0) return false;
  // After relocation the loader protects the RELRO segment, but for the part of a page with which that ends.
  const std::uintptr_t page = slot / cpu::kPageSize * cpu::kPageSize;
  const bool isProtected = wire::segmentHolding(object, page + cpu::kPageSize - 1, PT_GNU_RELRO) != nullptr;
  if (isProtected && wire::systemCall(SYS_mprotect, page, cpu::kPageSize, PROT_READ | PROT_WRITE) != 0) return false;
  __atomic_store_n(reinterpret_cast<void**>(slot), value, __ATOMIC_RELEASE);
  if (isProtected) wire::systemCall(SYS_mprotect, page, cpu::kPageSize, PROT_READ);
  return true;
}

void offerBindingsOf(const dl_phdr_info& caller, bool isAtStartUp, std::span<StandIn* const> standIns) {
  const wire::LoadedObject object(caller);
  for (const std::span<const Elf64_Rela> relocations : {object.callRelocations(), object.dataRelocations()}) {
    for (const Elf64_Rela& relocation : relocations) {
      if (std::ranges::count(cpu::kAddressRelocations, ELF64_R_TYPE(relocation.r_info)) == 0) continue;
      const Binding binding(caller, relocation, object.symbolName(ELF64_R_SYM(relocation.r_info)), isAtStartUp);
      for (StandIn* standIn : standIns) standIn(binding);
    }
  }
}

}  // namespace

void* Binding::definition() const {
  void* const bound = *reinterpret_cast<void* const*>(slot());
  void* first = nullptr;
  int count = 0;
  const bool isBound = wire::anyLoadedObject([&](const dl_phdr_info& object) {
    void* address = wire::LoadedObject(object).addressOf(name_);
    if (address != nullptr && ++count == 1) first = address;
    return address != nullptr && address == bound;
  });
  if (isBound) return bound;
  // Until its first call, a lazy binding points into its own object. At start-up all objects share one scope, in which
  // the first definition wins. Later ones have scopes that we cannot see.
  const bool isLazy = ELF64_R_TYPE(relocation_.r_info) == cpu::kLazyRelocation &&
                      wire::segmentHolding(caller_, reinterpret_cast<std::uintptr_t>(bound)) != nullptr;
  return isLazy && (count == 1 || isAtStartUp_) ? first : nullptr;
}

bool Binding::redirect(void* replacement, std::atomic<void*>& original) const {
  void* const target = definition();
  if (target == nullptr) return true;
  if (original != target && original != nullptr && isLoaded(original)) return false;
  original = target;
  if (!writeSlot(caller_, slot(), replacement))
    wire::send(wire::Warning(),
               "Some calls to MPI, OpenMP or PyTorch are missing, since their bindings are read-only.");
  return true;
}

void offerBindings(Objects which, std::span<StandIn* const> standIns) {
  std::size_t position = 0;
  wire::anyLoadedObject([&](const dl_phdr_info& object) {
    // New objects join the end of the list, so the old ones keep their positions until one is unloaded.
    if (std::exchange(unloadsSeen, object.dlpi_subs) != object.dlpi_subs) objectsOffered = 0;
    if (position++ >= objectsOffered || which == Objects::All)
      offerBindingsOf(object, which == Objects::AtStartUp, standIns);
    return false;
  });
  objectsOffered = position;
}

void whileNothingLoads(void (*work)()) {
  for (bool isDone = false; !isDone;) {
    std::uint64_t loadsBefore = 0;
    holdLoadersList([&](std::uint64_t loads) { loadsBefore = loads; });
    // An object is listed before it is relocated. But dlopen holds a lock throughout, and dladdr waits for that lock.
    Dl_info ignored{};
    dladdr(&objectsOffered, &ignored);
    holdLoadersList([&](std::uint64_t loads) {
      isDone = loads == loadsBefore;
      if (isDone) work();
    });
  }
}

}  // namespace kernlane::preload
