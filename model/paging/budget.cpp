#include "model/paging/budget.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <list>
#include <mutex>

#include "model/records/units.h"

namespace kernlane::paging {
namespace {

constexpr std::size_t kDefaultBudget = std::size_t{512} << 20;

constinit std::atomic<std::size_t> chosenBudget = 0;
constinit std::atomic<std::size_t> reserved = 0;

std::size_t reservable() { return budget() / 3 * 2; }

struct Cache {
  using Entry = std::pair<std::uint64_t, Page>;

  std::mutex mutex;
  std::list<Entry> byUse;  ///< The last used first.
  absl::flat_hash_map<std::uint64_t, std::list<Entry>::iterator> byKey;
  std::size_t bytes = 0;
};

}  // namespace

std::size_t budget() {
  if (chosenBudget == 0) {
    const char* text = std::getenv("KERNLANE_MEMORY");
    setBudget(text != nullptr && *text != '\0' ? parseBytes(text, "KERNLANE_MEMORY") : kDefaultBudget);
  }
  return chosenBudget;
}

void setBudget(std::size_t bytes) { chosenBudget = bytes; }

Reservation::Reservation(std::size_t bytes) {
  if (reserved + bytes <= reservable()) reserved += bytes_ = bytes;
}

Reservation::~Reservation() { reserved -= bytes_; }

Reservation setAside(std::size_t bytes) {
  return Reservation(std::min(bytes, reservable() - std::min<std::size_t>(reserved, reservable())));
}

std::uint64_t newKeys(std::uint64_t count) {
  static constinit std::atomic<std::uint64_t> next = 1;
  return next.fetch_add(count);
}

std::shared_ptr<const void> fetch(std::uint64_t key, const std::function<Page()>& load) {
  static Cache& cache = *new Cache;  // workers may outlive static objects
  std::unique_lock lock(cache.mutex);
  if (const auto found = cache.byKey.find(key); found != cache.byKey.end()) {
    cache.byUse.splice(cache.byUse.begin(), cache.byUse, found->second);
    return found->second->second.content;
  }
  lock.unlock();
  const Page page = load();
  lock.lock();
  if (const auto [entry, added] = cache.byKey.try_emplace(key); added) {
    entry->second = cache.byUse.emplace(cache.byUse.begin(), key, page);
    cache.bytes += page.bytes;
  }
  for (; cache.bytes > budget() / 3; cache.byUse.pop_back()) {
    cache.bytes -= cache.byUse.back().second.bytes;
    cache.byKey.erase(cache.byUse.back().first);
  }
  return page.content;
}

}  // namespace kernlane::paging
