#pragma once

#include "model/analysis/analysis.h"
#include "model/query/relation.h"

namespace kernlane::query {

constexpr const char* kRecordColumns =
    "start_ns INTEGER, duration_ns INTEGER, shape INTEGER, correlation_id INTEGER, process INTEGER, thread INTEGER, "
    "device INTEGER, stream INTEGER";

/// `records` or, with its shape's columns, `events`. It has what the analysis's range shows, and finds times, places,
/// kinds and names through the trace's index.
std::unique_ptr<Relation> eventsRelation(const Analysis& analysis, bool hasShapes);

/// Each name that is an event's own has a shape after those of the descriptors.
inline std::int64_t shapeOf(const Trace& trace, const Event& event) {
  return static_cast<std::int64_t>(trace.descriptor(event).has(kOwnName)
                                       ? trace.catalog.descriptors.size() + event.correlation
                                       : indexOf(event.descriptor));
}

/// The columns of a shape that follow its kind and its name.
struct ShapeNumber {
  const char* key;
  std::uint64_t (*of)(const Descriptor&);
};
std::span<const ShapeNumber> shapeNumbers();

/// An id, or nothing for None.
template <class Id>
std::optional<std::int64_t> idCell(Id id) {
  return indexOf(id) != UINT32_MAX ? std::optional(static_cast<std::int64_t>(id)) : std::nullopt;
}

}  // namespace kernlane::query
