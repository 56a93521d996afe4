#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/analysis/analysis.h"
#include "model/reports/table.h"

namespace kernlane::query {

/// The rows of one SELECT over the stored tables, `events`, and each report as `report_NAME`. A query can only read,
/// and only those. Throws an Error that says what is wrong with it, or Cancelled.
Table run(const Analysis& analysis, const std::string& sql);

struct Outline {
  std::string table;
  std::vector<std::string> columns;
};
/// Everything that a query can name. It is also the table `tables`.
const std::vector<Outline>& schema();

struct Example {
  const char* question;
  const char* sql;
};
std::span<const Example> examples();

}  // namespace kernlane::query
