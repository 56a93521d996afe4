#pragma once

#include "model/trace/trace_builder.h"

namespace kernlane {

/// Adds one file's communication and nothing else, as a source of its own. That is enough to tell whom its ranks
/// waited for, and when others waited for them.
void addOutline(const Trace& file, TraceBuilder& builder);

}  // namespace kernlane
