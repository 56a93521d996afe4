#pragma once

#include "model/import/cupti_tables.h"

namespace kernlane {

/// Nsight Systems' calls to the operating system, with their call chains, and its context switches, within `span`.
/// `threadOf` gives the thread with a global id, or None if it is not wanted.
void readNsysWaits(SqliteFile& file, CuptiTables& tables, TraceBuilder& builder, TimeRange span,
                   const std::function<ThreadId(Cell globalTid)>& threadOf);

}  // namespace kernlane
