#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <utility>

/// How much memory events may take, in all the traces of a process. Two thirds of it hold those that are read first.
/// The others lie on disk, and the last third holds those of them that were used last.
namespace kernlane::paging {

/// KERNLANE_MEMORY, or 512 MiB. Throws an Error if that variable is no size.
std::size_t budget();
void setBudget(std::size_t bytes);

/// A share of the first two thirds, for as long as it lives.
class Reservation {
 public:
  Reservation() = default;
  /// It is false if there is no room.
  explicit Reservation(std::size_t bytes);
  Reservation(Reservation&& other) noexcept : bytes_(std::exchange(other.bytes_, 0)) {}
  Reservation& operator=(Reservation other) noexcept {
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Reservation();

  explicit operator bool() const { return bytes_ != 0; }

 private:
  std::size_t bytes_ = 0;
};

/// Takes `bytes`, or as much as is left, out of the room for events, for something else that a trace needs.
Reservation setAside(std::size_t bytes);

/// The first of `count` keys that no other page has.
std::uint64_t newKeys(std::uint64_t count);

/// Something that was read back from disk.
struct Page {
  std::shared_ptr<const void> content;
  std::size_t bytes = 0;
};

/// From the last third, or else from `load`. Safe from any thread.
std::shared_ptr<const void> fetch(std::uint64_t key, const std::function<Page()>& load);

}  // namespace kernlane::paging
