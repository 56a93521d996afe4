#pragma once

#include <algorithm>
#include <span>

#include "collector/shared/wire/protocol.h"
#include "model/records/time.h"

namespace kernlane::recorder {

/// Calls `visit(open, began, facts)` for each wait that is under way. The program may change them at any time.
template <class Visit>
void forEachOpen(const wire::Ring& ring, Visit visit) {
  for (const wire::OpenWait& open :
       std::span(ring.openWaits).first(std::min<std::size_t>(ring.openWaitsEverUsed, wire::kWaitSlots))) {
    const Time began = open.began;
    if (began > 0 && isValidTime(began)) visit(open, began, wire::OpenWait::Facts(open.facts));
  }
}

}  // namespace kernlane::recorder
