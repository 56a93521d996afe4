#pragma once

#include <functional>

#include "model/reports/reports.h"

namespace kernlane {

/// Calls its argument with an analysis of each file in turn, and frees that file before the next.
using EachFile = std::function<void(const std::function<void(const Analysis&)>&)>;

/// A report on many ranks in about the memory of one. `summary` and `ranks` are merged. The others have each file's
/// rows in turn, behind a `file` column, with times counted from that file's start.
Table reportFileByFile(const Report& report, const EachFile& eachFile);

/// A job's findings with the same `file` column, which names the trace of the rank at fault.
Table findingsOfManyFiles(const Analysis& analysis);

}  // namespace kernlane
