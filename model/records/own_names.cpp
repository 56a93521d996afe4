#include "model/records/own_names.h"

#include <absl/strings/ascii.h>

#include "model/records/frameworks.h"

namespace kernlane {

std::uint32_t OwnNames::add(std::string_view name) {
  if (last_.ends.size() == kInBlock) {
    full_.push_back(std::make_shared<const Block>(last_));
    last_.text.clear();
    last_.ends.clear();
  }
  last_.text += name.substr(0, CatalogBuilder::kMaxNameBytes);
  last_.ends.push_back(static_cast<std::uint32_t>(last_.text.size()));
  return size() - 1;
}

std::string_view OwnNames::operator[](std::uint32_t place) const {
  const Block& block = place / kInBlock < full_.size() ? *full_[place / kInBlock] : last_;
  const std::uint32_t begin = place % kInBlock == 0 ? 0 : block.ends[place % kInBlock - 1];
  return std::string_view(block.text).substr(begin, block.ends[place % kInBlock] - begin);
}

std::string stemOf(std::string_view name) {
  // An operator's own digits, as in conv2d, stay.
  const std::size_t suffix = findTrait(name, Trait::OperatorSuffix);
  std::string stem(name.substr(0, suffix != std::string_view::npos ? suffix : 0));
  for (const char letter : name.substr(stem.size())) {
    if (!absl::ascii_isdigit(letter)) {
      stem += letter;
    } else if (!stem.ends_with('#')) {
      stem += '#';
    }
  }
  return stem;
}

}  // namespace kernlane
