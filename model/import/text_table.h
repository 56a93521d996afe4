#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "model/records/catalog.h"

namespace kernlane {

/// The rows of a table in text, with their cells found by column name in any letter case.
/// The header shows the separator: a spreadsheet may have saved commas as semicolons or tabs. With none of these,
/// columns are aligned, two or more spaces apart.
class TextTable {
 public:
  explicit TextTable(std::string_view header);

  bool has(const std::string& column) const { return columns_.contains(column); }
  /// Also finds each column by what `alias` makes of its name.
  void addAliases(const std::function<std::string(const std::string&)>& alias);
  /// Makes `line` the current row. It may be short, or in the form `name=[ value ]`.
  void setRow(std::string_view line, std::size_t lineNumber);
  /// It ends within quotes or brackets.
  bool isOpenEnded() const { return isOpenEnded_; }

  /// Empty if the row lacks it.
  std::string text(const std::string& column) const;
  /// The cell times 10^`scale`, or 0 if it is empty. Throws an Error that names the line if it is not a number.
  std::int64_t number(const std::string& column, int scale = 0) const;
  /// The same for `digits`, which are a part of the cell.
  std::int64_t number(const std::string& column, std::string digits, int scale) const;
  std::uint32_t count(const std::string& column) const { return static_cast<std::uint32_t>(number(column)); }
  [[noreturn]] void refuse(const std::string& column, std::string_view expected) const;

 private:
  void split(std::string_view line);

  char separator_ = ',';
  std::map<std::string, std::size_t> columns_;
  std::vector<std::string> cells_;
  std::size_t lineNumber_ = 0;
  bool isOpenEnded_ = false;
};

void noteCutRow(RunInfo& run, std::size_t lineNumber);

}  // namespace kernlane
