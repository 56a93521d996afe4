#pragma once

#include <optional>
#include <vector>

#include "model/trace/trace.h"

/// Follows one event's correlation id, with no index beyond each chunk's range of ids: about a millisecond at any
/// size. Analyses, which need every link, use `Workload` instead.
namespace kernlane {

/// The call that issued a GPU operation. Where ids have wrapped, the one nearest in time.
std::optional<EventRef> issuerOf(const Trace& trace, EventRef operation);

/// The GPU work that a call issued, in order of time. A graph launch has many.
std::vector<EventRef> issuedBy(const Trace& trace, EventRef call);

/// Whichever of the two applies to `event`.
std::vector<EventRef> linkedTo(const Trace& trace, EventRef event);

}  // namespace kernlane
