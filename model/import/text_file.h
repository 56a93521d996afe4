#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/import/input_file.h"

namespace kernlane {

/// A file's text as UTF-8 with no byte-order mark, whichever Unicode encoding it was saved in.
class TextFile {
 public:
  static constexpr std::size_t kLongestLine = 4 << 20;

  explicit TextFile(const std::filesystem::path& path);
  ~TextFile();

  /// NUL at the end.
  char peek() { return at_ < block_.size() || refill() ? block_[at_] : '\0'; }
  char take() { return at_ < block_.size() || refill() ? block_[at_++] : '\0'; }

  std::string read(std::size_t limit);
  /// Without its ending, of any system's kind. A line longer than kLongestLine is refused.
  std::optional<std::string> line();
  std::size_t lineNumber() const { return lineNumber_; }
  bool lineLacksEnding() const { return lineLacksEnding_; }
  double done() const;

 private:
  struct Decoder;

  bool refill();

  std::unique_ptr<Decoder> decoder_;
  std::string block_;
  std::size_t at_ = 0;
  std::size_t lineNumber_ = 0;
  bool lineLacksEnding_ = false;
};

}  // namespace kernlane
