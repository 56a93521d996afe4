#pragma once

#include <mutex>

#include "model/trace/columns.h"

namespace kernlane {

/// Columns that have left the cache, for their memory. If it went back to the allocator, each thread's heap would grow
/// to the size of the whole cache.
class SpareColumns {
 public:
  static void give(Columns&& columns) {
    Store& spares = store();
    const std::scoped_lock lock(spares.mutex);
    if (spares.all.size() < kMost) spares.all.push_back(std::move(columns));
  }

  /// With whatever it held.
  static Columns take() {
    Store& spares = store();
    const std::scoped_lock lock(spares.mutex);
    if (spares.all.empty()) return {};
    Columns columns = std::move(spares.all.back());
    spares.all.pop_back();
    return columns;
  }

 private:
  /// As many as a thread that ends lets go of.
  static constexpr std::size_t kMost = 256;

  struct Store {
    std::mutex mutex;
    std::vector<Columns> all;
  };

  static Store& store() {
    static Store& spares = *new Store;  // workers may outlive static objects
    return spares;
  }
};

}  // namespace kernlane
