#pragma once

#include <zlib.h>

#include <filesystem>
#include <memory>
#include <span>
#include <string>

namespace kernlane {

/// A file read from its start, unzipped on the way if it is gzip.
class InputFile {
 public:
  /// Enough to read at once for the calls to cost nothing.
  static constexpr std::size_t kBlock = 64 << 10;

  explicit InputFile(const std::filesystem::path& path);

  /// Fills `buffer` unless the file ends first, and returns how much it read. Throws an Error for damaged gzip data.
  std::size_t read(std::span<char> buffer);
  std::string read(std::size_t limit);
  /// The share of the file that has been read.
  double done() const;

 private:
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
  std::int64_t size_ = 0;
};

}  // namespace kernlane
