#pragma once

#include "collector/in_process/cupti/cupti_library.h"
#include "collector/shared/wire/protocol.h"

namespace kernlane::inject {

/// Has CUPTI write its records into `shared`, and starts the thread that flushes them.
CUptiResult startActivityBuffers(wire::Activity& shared);

/// Hands over the records that are complete. Not to be called from a resource or buffer callback.
void flushCompleteRecords();

}  // namespace kernlane::inject
