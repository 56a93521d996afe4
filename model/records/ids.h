#pragma once

#include <cstddef>
#include <cstdint>
#include <ranges>
#include <utility>
#include <vector>

namespace kernlane {

// Each is a position in one of the catalog's lists. None of them is a pid, a tid or a CUDA id.
enum class StringId : std::uint32_t { Empty = 0 };
enum class DescriptorId : std::uint32_t {};
enum class ProcessId : std::uint32_t {};
enum class ThreadId : std::uint32_t { None = UINT32_MAX };
enum class DeviceId : std::uint32_t { None = UINT32_MAX };
enum class TrackId : std::uint32_t {};
enum class StackId : std::uint32_t { None = 0 };

template <class Id>
constexpr std::size_t indexOf(Id id) {
  return static_cast<std::size_t>(id);
}

template <class Id>
auto idsBelow(std::size_t count) {
  return std::views::iota(std::size_t{0}, count) |
         std::views::transform([](std::size_t index) { return static_cast<Id>(index); });
}

/// A vector that only its own kind of id can index.
template <class Id, class T>
class IdVector : public std::vector<T> {
 public:
  using std::vector<T>::vector;

  T& operator[](Id id) { return std::vector<T>::operator[](indexOf(id)); }
  const T& operator[](Id id) const { return std::vector<T>::operator[](indexOf(id)); }

  Id add(T value) {
    this->push_back(std::move(value));
    return static_cast<Id>(this->size() - 1);
  }
  auto ids() const { return idsBelow<Id>(this->size()); }
};

}  // namespace kernlane
