#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <memory>
#include <span>
#include <string_view>
#include <utility>

#include "collector/shared/wire/protocol.h"

namespace kernlane::recorder {

/// Owns a file descriptor; negative for none.
class FileDescriptor {
 public:
  explicit FileDescriptor(int number = -1) : number_(number) {}
  FileDescriptor(FileDescriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  FileDescriptor& operator=(FileDescriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~FileDescriptor() {
    if (number_ >= 0) close(number_);
  }

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_;
};

/// False, with errno set, if not all of it could be written.
inline bool writeAll(int to, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(to, bytes.data(), bytes.size()));
    if (count < 0) return false;
    bytes.remove_prefix(count);
  }
  return true;
}

/// Copies out of a ring buffer, around its end if need be.
inline void copyFromRing(std::span<const std::byte> ring, std::uint64_t position, void* to, std::size_t size) {
  const std::size_t offset = position % ring.size();
  const std::size_t beforeWrap = std::min(size, ring.size() - offset);
  std::memcpy(to, ring.data() + offset, beforeWrap);
  std::memcpy(static_cast<char*>(to) + beforeWrap, ring.data(), size - beforeWrap);
}

inline bool isGone(int pid) { return kill(pid, 0) != 0 && errno == ESRCH; }

/// When work that began at `began` and has just ended is due again: after `interval`, or later if it would then take
/// over its part of a core.
inline std::int64_t nextTurn(std::int64_t began, std::int64_t interval) {
  constexpr int kPartsOfACore = 20;
  return began + std::max(interval, kPartsOfACore * (wire::now() - began));
}

struct Unmap {
  template <class T>
  void operator()(T* memory) const {
    munmap(memory, sizeof(T));
  }
};

template <class T>
using Mapping = std::unique_ptr<T, Unmap>;

}  // namespace kernlane::recorder
