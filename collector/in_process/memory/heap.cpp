// The injected library has a heap of its own. With the program's, each thread that only marks ranges would be given an
// arena of 64 MiB, and a range inside the program's allocator would call that allocator again.

#include <pthread.h>
#include <sys/mman.h>

#include <memory_resource>
#include <mutex>
#include <new>

#include "collector/in_process/base/system_calls.h"

namespace kernlane::inject {
namespace {

class Pages : public std::pmr::memory_resource {
  void* do_allocate(std::size_t size, std::size_t /*alignment*/) override {
    void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) throw std::bad_alloc();
    return pages;
  }
  void do_deallocate(void* pages, std::size_t size, std::size_t /*alignment*/) override { munmap(pages, size); }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
};

struct Heap {
  Pages pages;
  std::pmr::unsynchronized_pool_resource pools{{.largest_required_pool_block = cpu::kPageSize}, &pages};
};

/// Precedes each block, since `delete` is not always told the size.
struct alignas(std::max_align_t) BlockHeader {
  std::size_t size;
};

constinit wire::SpinLock heapLock;

/// The caller holds the lock. The heap is never destroyed, since calls can come from the program's last destructors.
std::pmr::memory_resource& heap() {
  alignas(Heap) static constinit std::byte room[sizeof(Heap)]{};
  static constinit Heap* instance = nullptr;
  if (instance == nullptr) instance = new (room) Heap;
  return instance->pools;
}

/// The handlers that are registered first prepare last and resume first, so all the others may allocate.
[[gnu::constructor(101)]] void lockHeapAroundForks() {
  const auto release = [] { heapLock.unlock(); };
  pthread_atfork([] { heapLock.lock(); }, release, release);
}

}  // namespace
}  // namespace kernlane::inject

// The standard library is linked in statically, and its other forms of these operators call the ones here.

void* operator new(std::size_t size) {
  using namespace kernlane::inject;
  const std::size_t whole = sizeof(BlockHeader) + size;
  const std::scoped_lock lock(heapLock);
  return new (heap().allocate(whole)) BlockHeader{whole} + 1;
}

void operator delete(void* block) noexcept {
  using namespace kernlane::inject;
  if (block == nullptr) return;
  BlockHeader* header = static_cast<BlockHeader*>(block) - 1;
  const std::scoped_lock lock(heapLock);
  heap().deallocate(header, header->size);
}

void operator delete(void* block, std::size_t /*size*/) noexcept { operator delete(block); }
