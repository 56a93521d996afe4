#pragma once

#include "model/import/cupti_tables.h"

namespace kernlane {

/// Adds the metrics and events in an nvprof database, in our units: shares for percentages, and GB/s.
void readNvprofMeasurements(SqliteFile& file, const CuptiTables& tables, RunInfo& run);

}  // namespace kernlane
