#pragma once

#include "model/import/cupti_tables.h"

namespace kernlane {

/// Nsight Systems' tables of MPI calls, with each process's rank, and of calls into other libraries.
void readNsysLibraries(SqliteFile& file, CuptiTables& tables, TraceBuilder& builder,
                       const std::function<ThreadId(Cell)>& threadOf);

}  // namespace kernlane
