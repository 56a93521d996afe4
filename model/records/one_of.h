#pragma once

#include <algorithm>
#include <initializer_list>

namespace kernlane {

/// Sets of an enum's values are spelled out with this, so that the order of those values means nothing.
template <class Enum>
constexpr bool isOneOf(Enum value, std::initializer_list<Enum> set) {
  return std::ranges::find(set, value) != set.end();
}

}  // namespace kernlane
