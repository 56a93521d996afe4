#pragma once

#include <optional>

#include "model/trace/trace.h"

namespace kernlane {

/// For each descriptor, whether its events are wanted.
using DescriptorSet = IdVector<DescriptorId, char>;

/// False only if the chunk is known to hold none.
bool mayHoldAny(const Chunk& chunk, const DescriptorSet& wanted);

std::int64_t countMatches(const Trace& trace, const DescriptorSet& wanted);

/// The nearest wanted event on `tracks` after, or before, a place in the order of start and then ref.
std::optional<EventRef> nextMatch(const Trace& trace, const std::vector<TrackId>& tracks, const DescriptorSet& wanted,
                                  std::pair<Time, EventRef> from, bool forward);

}  // namespace kernlane
