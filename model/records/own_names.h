#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace kernlane {

/// Names that belong to one event each, such as "step 123456", at four bytes beyond their text. A copy shares them.
class OwnNames {
 public:
  std::uint32_t add(std::string_view name);
  std::string_view operator[](std::uint32_t place) const;
  std::uint32_t size() const { return static_cast<std::uint32_t>(full_.size() * kInBlock + last_.ends.size()); }

 private:
  /// So many of the longest names still end within 32 bits.
  static constexpr std::size_t kInBlock = 2048;

  struct Block {
    std::string text;
    std::vector<std::uint32_t> ends;
  };

  std::vector<std::shared_ptr<const Block>> full_;
  Block last_;
};

/// What is left of a range's name without what tells one call from the next: "step #" for "step 123".
std::string stemOf(std::string_view name);

}  // namespace kernlane
