#pragma once

#include "model/import/sqlite_file.h"
#include "model/trace/trace_builder.h"

namespace kernlane {

/// Reads a database of any nvprof version, whether it is a file of its own or came out of a saved session.
void readNvprofDatabase(SqliteFile& file, TraceBuilder& builder);

}  // namespace kernlane
