#pragma once

#include "model/import/cupti_tables.h"
#include "model/import/unread.h"

namespace kernlane {

/// Nsight Systems' CPU samples within `span`, of the threads that `threadOf` knows.
void readNsysSamples(SqliteFile& file, const CuptiTables& tables, TraceBuilder& builder, TimeRange span,
                     const std::function<ThreadId(Cell)>& threadOf, Unread& unread);

}  // namespace kernlane
