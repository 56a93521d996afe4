#pragma once

#include "model/analysis/rules/rule.h"

namespace kernlane::rules {

/// The copy that a node is, or issues; null for any other node.
inline const Descriptor* copyOf(const Trace& trace, const Node& node) {
  if (!node.isWork() && !(node.issues && isCopy(node.role))) return nullptr;
  const Descriptor& copy = trace.catalog.descriptors[node.isWork() ? node.descriptor : node.partner];
  return copy.crossesTheBus() ? &copy : nullptr;
}

inline bool isTiny(const Descriptor* copy) { return copy != nullptr && copy->bytes > 0 && copy->bytes < kTinyCopy; }

}  // namespace kernlane::rules
