#pragma once

#include <algorithm>
#include <atomic>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "model/records/ids.h"

namespace kernlane {

/// A list whose copies cost nothing: they share the items that were there, until one of those has to move or change.
/// So other threads may read copies while the original grows.
template <class Item, class Id = std::size_t>
class SharedList {
 public:
  SharedList() = default;
  explicit SharedList(std::vector<Item> items)
      : store_(std::make_shared<Store>(std::move(items))), items_(store_->items), isOriginal_(true) {}
  SharedList(const SharedList& other) : store_(other.store_), items_(other.items_) {
    if (other.isOriginal_) store_->shared = size();
  }
  SharedList(SharedList&& other) noexcept { swap(other); }
  SharedList& operator=(SharedList other) noexcept { return swap(other), *this; }
  ~SharedList() = default;

  const Item* begin() const { return items_.data(); }
  const Item* end() const { return items_.data() + items_.size(); }
  std::size_t size() const { return items_.size(); }
  bool empty() const { return items_.empty(); }
  const Item& operator[](Id id) const { return items_[indexOf(id)]; }
  const Item& front() const { return items_.front(); }
  const Item& back() const { return items_.back(); }
  auto ids() const { return idsBelow<Id>(size()); }
  template <class Visit>
  void forEach(Visit visit) const {
    std::ranges::for_each(*this, visit);
  }

  Id add(Item item) {
    if (!isOriginal_ || size() == store_->items.capacity()) moveTo(std::max<std::size_t>(2 * size(), 1));
    store_->items.push_back(std::move(item));
    items_ = store_->items;
    return static_cast<Id>(size() - 1);
  }

  std::span<Item> toChange() {
    if (!empty() && sharedCount() > 0) moveTo(store_->items.capacity());
    return items_;
  }

  /// A copy, once it is sorted. Equal keys keep their order. Every copy must be made this way, with the same key.
  template <class Key>
  SharedList sortedBy(Key key) {
    const std::size_t sorted = sharedCount();
    const std::span<Item> added = items_.subspan(sorted);
    if (!std::ranges::is_sorted(added, {}, key)) std::ranges::stable_sort(added, {}, key);
    if (sorted > 0 && !added.empty() && std::invoke(key, added.front()) < std::invoke(key, items_[sorted - 1])) {
      const std::span<Item> all = toChange();
      std::ranges::inplace_merge(all, all.begin() + sorted, {}, key);
    }
    return *this;
  }

 private:
  struct Store {
    std::vector<Item> items;
    std::atomic<std::size_t> shared = 0;  ///< So many of the first items have been in a copy.
  };

  std::size_t sharedCount() const { return isOriginal_ ? store_->shared.load() : size(); }

  void moveTo(std::size_t capacity) {
    std::vector<Item> moved;
    moved.reserve(capacity);
    const auto own = items_.begin() + static_cast<std::ptrdiff_t>(sharedCount());
    moved.insert(moved.end(), items_.begin(), own);
    moved.insert(moved.end(), std::move_iterator(own), std::move_iterator(items_.end()));
    *this = SharedList(std::move(moved));
  }

  void swap(SharedList& other) noexcept {
    std::swap(store_, other.store_);
    std::swap(items_, other.items_);
    std::swap(isOriginal_, other.isOriginal_);
  }

  std::shared_ptr<Store> store_;
  std::span<Item> items_;
  bool isOriginal_ = false;
};

}  // namespace kernlane
