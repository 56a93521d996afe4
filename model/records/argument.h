#pragma once

#include <variant>

#include "model/records/event.h"

namespace kernlane {

/// A value that belongs to one event, and not to all that share its descriptor. The event is known by its track, its
/// start and its descriptor, which stay the same however its lanes are laid out.
struct Argument {
  using Value = std::variant<std::int64_t, double, StringId>;

  Time start = 0;
  DescriptorId descriptor{};
  StringId key = StringId::Empty;
  Value value;
  bool operator==(const Argument&) const = default;
};

inline std::int64_t orderOf(const Argument& argument) { return argument.start; }

}  // namespace kernlane
