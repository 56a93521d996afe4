#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/records/error.h"

namespace kernlane::paging {

/// What was read back is not what was written. The file has been removed, so that the next attempt starts afresh.
struct Damaged : Error {
  Damaged() : Error("the trace's index on disk was damaged, and has been removed: open the trace again") {}
};

/// Where indexes and scratch files lie. All that is in it may be deleted at any time.
std::filesystem::path cacheFolder();

template <class Item>
std::string_view bytesOf(std::span<const Item> items) {
  return {reinterpret_cast<const char*>(items.data()), items.size_bytes()};
}

template <class Item>
std::vector<Item> itemsIn(std::string_view bytes) {
  std::vector<Item> items(bytes.size() / sizeof(Item));
  bytes.copy(reinterpret_cast<char*>(items.data()), items.size() * sizeof(Item));
  return items;
}

/// A file of checksummed blocks in the cache folder. It is made at the first write, and goes with this object unless
/// it is kept. One thread may write while others read.
class PageFile {
 public:
  struct Place {
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
    std::uint64_t checksum = 0;
  };

  /// Only one that `mayBeKept` has a name, so the others leave nothing behind however the process ends.
  explicit PageFile(bool mayBeKept = false) : mayBeKept_(mayBeKept) {}
  /// One that was kept. If there is none, it is not `isOpen`.
  explicit PageFile(std::filesystem::path path);
  PageFile(const PageFile&) = delete;
  ~PageFile();

  bool isOpen() const { return descriptor_ >= 0; }
  /// Throws an Error that says what to do if the disk is full.
  Place append(std::string_view bytes);
  /// Throws Damaged.
  std::string read(Place place) const;

  /// Ends it with the place from which all others are found, and gives it its name.
  void keep(Place root, const std::filesystem::path& path);
  Place root() const;

 private:
  void create();
  [[noreturn]] void giveUp() const;

  int descriptor_ = -1;
  std::filesystem::path path_;
  std::uint64_t size_ = 0;
  bool mayBeKept_ = false;
};

}  // namespace kernlane::paging
