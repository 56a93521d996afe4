#pragma once

#include <ostream>

#include "model/reports/table.h"

namespace kernlane {

/// Aligned columns with units, for people. `rowLimit` cuts the list, and says how many rows are left out.
void writeText(const Table& table, std::ostream& out, std::size_t rowLimit = SIZE_MAX);
/// Each row as lines of "Title: value", for tables of few rows and long cells.
void writeRecords(const Table& table, std::ostream& out);
/// Text that a spreadsheet would run as a formula gets an apostrophe in front.
void writeCsv(const Table& table, std::ostream& out);
/// One array of row objects.
void writeJson(const Table& table, std::ostream& out);

/// In double quotes, safe for spreadsheets.
std::string csvString(std::string_view text);
/// In double quotes and escaped, with bytes that are not UTF-8 replaced.
std::string jsonString(std::string_view text);

}  // namespace kernlane
