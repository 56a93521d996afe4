#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

namespace kernlane {

/// A list that never changes. A copy shares its items.
template <class Item>
class SharedList {
 public:
  SharedList() = default;
  /// Of the items that are there now. Others may be added after them, so long as these stay where they are.
  explicit SharedList(std::shared_ptr<const std::vector<Item>> items) : owner_(std::move(items)), items_(*owner_) {}
  explicit SharedList(std::vector<Item> items) : SharedList(std::make_shared<std::vector<Item>>(std::move(items))) {}

  const Item* begin() const { return items_.data(); }
  const Item* end() const { return items_.data() + items_.size(); }
  std::size_t size() const { return items_.size(); }
  bool empty() const { return items_.empty(); }
  const Item& operator[](std::size_t index) const { return items_[index]; }
  const Item& front() const { return items_.front(); }
  const Item& back() const { return items_.back(); }

 private:
  std::shared_ptr<const std::vector<Item>> owner_;
  std::span<const Item> items_;
};

/// Grows a list whose snapshots other threads may be reading. They share its items until one has to move or change.
template <class Item>
class ListBuilder {
 public:
  void add(const Item& item) {
    if (items_ == nullptr || items_->size() == items_->capacity()) moveTo(std::max<std::size_t>(2 * size(), 1));
    items_->push_back(item);
  }

  std::span<Item> toChange() {
    if (items_ == nullptr) return {};
    if (shared_ > 0) moveTo(items_->capacity());
    return *items_;
  }

  SharedList<Item> snapshot() {
    shared_ = size();
    return items_ != nullptr ? SharedList<Item>(items_) : SharedList<Item>();
  }

  /// Items with equal keys keep their order. Every snapshot of a list must be sorted by the same key, or none.
  template <class Key>
  SharedList<Item> snapshotSortedBy(Key Item::* key) {
    if (items_ == nullptr) return {};
    const std::size_t sorted = shared_;
    const std::span<Item> added = std::span(*items_).subspan(sorted);
    if (!std::ranges::is_sorted(added, {}, key)) std::ranges::stable_sort(added, {}, key);
    if (sorted > 0 && !added.empty() && added.front().*key < (*items_)[sorted - 1].*key) {
      const std::span<Item> all = toChange();
      std::ranges::inplace_merge(all, all.begin() + sorted, {}, key);
    }
    return snapshot();
  }

 private:
  std::size_t size() const { return items_ != nullptr ? items_->size() : 0; }

  void moveTo(std::size_t capacity) {
    auto moved = std::make_shared<std::vector<Item>>();
    moved->reserve(capacity);
    if (items_ != nullptr) moved->insert(moved->end(), items_->begin(), items_->end());
    items_ = std::move(moved);
    shared_ = 0;
  }

  std::shared_ptr<std::vector<Item>> items_;
  std::size_t shared_ = 0;  ///< So many of the first items are in a snapshot.
};

}  // namespace kernlane
