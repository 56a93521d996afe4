#include "model/import/text_table.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "model/records/error.h"
#include "model/records/units.h"

namespace kernlane {

TextTable::TextTable(std::string_view header) {
  if (const std::size_t at = header.find_first_of(",;\t"); at != std::string_view::npos)
    separator_ = header[at];
  else if (header.find("  ") != std::string_view::npos)
    separator_ = ' ';
  split(header);
  for (std::size_t i = 0; i < cells_.size(); ++i) {
    const std::string name = absl::AsciiStrToLower(cells_[i]);
    if (!columns_.emplace(name, i).second && !name.empty())
      throw Error("it has two columns named '{}': remove one", cells_[i]);
  }
}

void TextTable::addAliases(const std::function<std::string(const std::string&)>& alias) {
  for (const auto& [name, position] : std::map(columns_)) columns_.emplace(alias(name), position);
}

void TextTable::split(std::string_view line) {
  if (separator_ == ' ') {
    cells_.clear();
    for (line = absl::StripAsciiWhitespace(line); !line.empty();) {
      cells_.emplace_back(line.substr(0, line.find("  ")));
      line = absl::StripLeadingAsciiWhitespace(line.substr(cells_.back().size()));
    }
    return;
  }
  cells_.assign(1, {});
  bool quoted = false;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (quoted && line.substr(i, 2) == "\"\"") {
      cells_.back() += line[++i];
    } else if (line[i] == '"') {
      quoted = !quoted;
    } else if (line[i] == separator_ && !quoted) {
      cells_.emplace_back();
    } else {
      cells_.back() += line[i];
    }
  }
  isOpenEnded_ = quoted;
  for (std::string& cell : cells_) absl::StripAsciiWhitespace(&cell);
}

void TextTable::setRow(std::string_view line, std::size_t lineNumber) {
  lineNumber_ = lineNumber;
  if (line.find("method=[") == std::string_view::npos) return split(line);
  cells_.assign(columns_.size(), {});
  const auto set = [&](const std::string& name, std::string_view value) {
    const std::size_t position = columns_.try_emplace(name, columns_.size()).first->second;
    cells_.resize(std::max(cells_.size(), position + 1));
    cells_[position] = absl::StripAsciiWhitespace(value);
  };
  for (std::size_t open = 0; (open = line.find("=[")) != std::string_view::npos;) {
    const std::size_t close = std::min(line.find(" ]", open), line.size());
    const std::string name = absl::AsciiStrToLower(line.substr(0, open).substr(line.find_last_of(" \t\"]", open) + 1));
    std::string_view value = line.substr(open + 2, close - open - 2);
    if (name == "gridsize" || name == "threadblocksize") {  // "16, 16, 1"
      for (const char axis : {'x', 'y', 'z'}) {
        set(name + axis, value.substr(0, value.find(',')));
        value.remove_prefix(std::min(value.find(','), value.size() - 1) + 1);
      }
    } else {
      set(name, value);
    }
    isOpenEnded_ = close == line.size();
    line.remove_prefix(close);
  }
}

std::string TextTable::text(const std::string& column) const {
  const auto found = columns_.find(column);
  return found != columns_.end() && found->second < cells_.size() ? cells_[found->second] : std::string();
}

std::int64_t TextTable::number(const std::string& column, int scale) const {
  return number(column, text(column), scale);
}

std::int64_t TextTable::number(const std::string& column, std::string digits, int scale) const {
  if (separator_ == ';') std::ranges::replace(digits, ',', '.');  // where lists take semicolons, decimals take commas
  std::int64_t value = 0;
  if (!digits.empty() && !parseScaled(digits, scale, value)) refuse(column, "a plain number");
  return value;
}

void TextTable::refuse(const std::string& column, std::string_view expected) const {
  throw Error(
      "line {} has '{}' under {}, where {} belongs: open the profiler's own file, not one saved by a spreadsheet",
      lineNumber_, text(column).substr(0, 60), column, expected);
}

void noteCutRow(RunInfo& run, std::size_t lineNumber) {
  run.complete = false;
  run.warn(fmt::format("The file is cut short within line {}, which is left out.", lineNumber));
}

}  // namespace kernlane
