#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "model/paging/budget.h"
#include "model/paging/page_file.h"

namespace kernlane {

/// Records in the order of `orderOf(item)`, of which those that the memory budget has no room for lie on disk. It never
/// changes, and a copy shares its items. Reading may throw paging::Damaged.
template <class Item>
class PagedList {
 public:
  static constexpr std::size_t kInBlock = 1024;
  using Items = std::vector<Item>;

  /// All that an index holds of a block.
  struct Summary {
    std::int64_t first = 0;
    std::int64_t last = 0;
    std::size_t size = 0;
    paging::PageFile::Place place;
  };

  std::size_t size() const { return empty() ? 0 : (blocks_.size() - 1) * kInBlock + blocks_.back()->summary.size; }
  bool empty() const { return blocks_.empty(); }

  /// Calls `visit(position, item)` in order for those from `low` to `high`, both included.
  template <class Visit>
  void forEachIn(std::int64_t low, std::int64_t high, Visit visit) const {
    for (std::size_t block = blocksBelow(low); block < blocks_.size() && blocks_[block]->summary.first <= high;
         ++block) {
      const std::shared_ptr<const Items> items = blocks_[block]->read();
      auto at = std::ranges::lower_bound(*items, low, {}, [](const Item& item) { return orderOf(item); });
      for (; at != items->end() && orderOf(*at) <= high; ++at) visit(block * kInBlock + (at - items->begin()), *at);
    }
  }
  template <class Visit>
  void forEach(Visit visit) const {
    forEachIn(INT64_MIN, INT64_MAX, [&](std::size_t, const Item& item) { visit(item); });
  }

  /// Puts in `file` what is not there yet.
  std::vector<Summary> savedIn(paging::PageFile& file) const {
    std::vector<Summary> summaries;
    for (const auto& block : blocks_) {
      summaries.push_back(block->summary);
      if (block->file.get() != &file) summaries.back().place = file.append(paging::bytesOf<Item>(*block->read()));
    }
    return summaries;
  }
  /// Every block but the last must be full.
  void append(const Summary& summary, std::shared_ptr<paging::PageFile> file) {
    blocks_.push_back(std::make_shared<const Block>(summary, nullptr, std::move(file), paging::newKeys(1)));
  }

 private:
  template <class>
  friend class PagedListBuilder;

  struct Block {
    Summary summary;
    std::shared_ptr<const Items> items;  ///< Null if they are in the file.
    std::shared_ptr<paging::PageFile> file;
    std::uint64_t key = 0;
    paging::Reservation room;

    std::shared_ptr<const Items> read() const {
      if (items) return items;
      return std::static_pointer_cast<const Items>(paging::fetch(key, [this] {
        return paging::Page{std::make_shared<Items>(paging::itemsIn<Item>(file->read(summary.place))),
                            summary.place.size};
      }));
    }
  };

  /// With no file, they stay in memory.
  void append(std::span<const Item> items, const std::shared_ptr<paging::PageFile>& file) {
    Summary summary{orderOf(items.front()), orderOf(items.back()), items.size()};
    paging::Reservation room(file ? items.size_bytes() : 0);
    if (file && !room) {
      summary.place = file->append(paging::bytesOf(items));
      return append(summary, file);
    }
    blocks_.push_back(std::make_shared<const Block>(summary, std::make_shared<Items>(items.begin(), items.end()),
                                                    nullptr, 0, std::move(room)));
  }

  /// The number of blocks that end before `order`.
  std::size_t blocksBelow(std::int64_t order) const {
    return std::ranges::lower_bound(blocks_, order, {}, [](const auto& block) { return block->summary.last; }) -
           blocks_.begin();
  }

  std::vector<std::shared_ptr<const Block>> blocks_;
};

/// Takes items in any order; those of the same order stay as they came. Late ones wait until there are enough of them
/// to pay for sealing again what they precede.
template <class Item>
class PagedListBuilder {
 public:
  /// `file` takes the blocks for which memory has no room.
  explicit PagedListBuilder(std::shared_ptr<paging::PageFile> file) : file_(std::move(file)) {}

  void add(const Item& item) {
    loose_.push_back(item);
    lowest_ = std::min(lowest_, orderOf(item));
    if (loose_.size() % (2 * kLeftLoose) == 0 && blocksDisplaced() * kInBlock <= kMostResealed * loose_.size())
      settle();
  }

  template <class Change>
  void rewrite(Change change) {
    const PagedList<Item> old = snapshot();
    *this = PagedListBuilder(file_);
    old.forEach([&](Item item) {
      change(item);
      add(item);
    });
  }

  PagedList<Item> snapshot() {
    settle();
    PagedList<Item> list = sealed_;
    for (std::size_t at = 0; at < loose_.size(); at += kInBlock)
      list.append(std::span(loose_).subspan(at, std::min(kInBlock, loose_.size() - at)), nullptr);
    return list;
  }

 private:
  static constexpr std::size_t kInBlock = PagedList<Item>::kInBlock;
  /// Threads' records come a batch at a time, so the last few blocks are the ones that late items belong in.
  static constexpr std::size_t kLeftLoose = 4 * kInBlock;
  /// For each item that waits, so that any order of arrival takes O(n log n).
  static constexpr std::size_t kMostResealed = 4;

  std::size_t blocksDisplaced() const { return sealed_.blocks_.size() - sealed_.blocksBelow(lowest_ + 1); }

  void settle() {
    if (loose_.empty()) return;
    std::vector<Item> all;
    const std::size_t kept = sealed_.blocks_.size() - blocksDisplaced();
    for (const auto& block : std::span(sealed_.blocks_).subspan(kept))
      std::ranges::copy(*block->read(), std::back_inserter(all));
    sealed_.blocks_.resize(kept);
    std::ranges::copy(loose_, std::back_inserter(all));
    const auto order = [](const Item& item) { return orderOf(item); };
    if (!std::ranges::is_sorted(all, {}, order)) std::ranges::stable_sort(all, {}, order);
    std::span<const Item> rest = all;
    for (; rest.size() >= kLeftLoose + kInBlock; rest = rest.subspan(kInBlock))
      sealed_.append(rest.first(kInBlock), file_);
    loose_ = std::vector(rest.begin(), rest.end());
    lowest_ = orderOf(loose_.front());
  }

  std::shared_ptr<paging::PageFile> file_;
  PagedList<Item> sealed_;
  std::vector<Item> loose_;
  std::int64_t lowest_ = INT64_MAX;
};

}  // namespace kernlane
