#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <memory>
#include <utility>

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

struct Unmap {
  template <class T>
  void operator()(T* memory) const {
    munmap(memory, sizeof(T));
  }
};

template <class T>
using Mapping = std::unique_ptr<T, Unmap>;

}  // namespace kernlane::recorder
