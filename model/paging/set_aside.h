#pragma once

#include "model/paging/budget.h"

namespace kernlane::paging {

/// Takes `bytes`, or as much as is left, out of the room for events, for something else that a trace holds.
Reservation setAside(std::size_t bytes);

}  // namespace kernlane::paging
