#include "model/export/nvprof/nvprof_table.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "model/export/table_output.h"
#include "model/records/names.h"

namespace kernlane::nvprof {
namespace {

struct Unit {
  std::string name;
  double size = 1;
};

Unit unitFor(Quantity quantity, double value, std::string_view wanted = {}) {
  if (quantity == Quantity::Percent) return {"%"};
  if (quantity == Quantity::Text || quantity == Quantity::Count) return {};
  const bool isTime = quantity == Quantity::Time;
  const auto names = isTime ? std::array{"ns", "us", "ms", "s", "s"} : std::array{"B", "KB", "MB", "GB", "TB"};
  const bool isChosen = isTime && std::ranges::find(names, wanted) != names.end();
  Unit unit{names[0]};
  for (std::size_t i = 1; i < (isTime ? 4 : 5); ++i) {
    const double next = unit.size * (isTime ? 1000 : 1024);
    if (isChosen ? unit.name == wanted : value < next) break;
    unit = {names[i], next};
  }
  if (quantity == Quantity::Throughput) unit.name += "/s";
  return unit;
}

/// With as many decimals as fit. The arithmetic here and in the callers breaks ties as nvprof's does.
std::string inCharacters(double value, int characters) {
  for (int decimals = characters - 2; decimals >= 0; --decimals) {
    if (std::string text =
            fmt::format("{:.{}f}", std::round(value * std::pow(10, decimals)) / std::pow(10, decimals), decimals);
        std::ssize(text) <= characters)
      return text;
  }
  return fmt::format("{:.0f}", value);
}

std::string inColumnUnit(const Style& style, const Column& column, const Unit& unit, double value) {
  if (column.quantity == Quantity::Percent) return fmt::format("{:.{}f}", value, style.csv ? 6 : 2);
  if (column.quantity == Quantity::Count || (unit.size == 1 && value < 1000)) return fmt::format("{:.0f}", value);
  value /= unit.size;
  if (style.csv) return value > 0 && value < 5e-7 ? fmt::format("{:e}", value) : fmt::format("{:.6f}", value);
  return value >= 1e4 || (value > 0 && value < 0.01) ? fmt::format("{:.2e}", value) : inCharacters(value, 8);
}

void printLine(const Style& style, const std::vector<Column>& columns, const std::vector<std::string>& cells,
               std::ostream& out) {
  std::string line;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (i > 0) line += style.csv ? "," : "  ";
    line += style.csv ? cells[i] : fmt::format("{:>{}}", cells[i], columns[i].width);
  }
  out << line.erase(line.find_last_not_of(' ') + 1) << '\n';
}

}  // namespace

std::string withOwnUnit(const Column& column, double value) {
  if (column.quantity == Quantity::Percent) return fmt::format("{:.2f}%", value);
  const Unit unit = unitFor(column.quantity, value);
  if (unit.size == 1 && column.quantity != Quantity::Throughput) return fmt::format("{:.0f}{}", value, unit.name);
  if (column.sixDecimals) return fmt::format("{:.6f}{}", value / unit.size, unit.name);
  const int characters = column.title.starts_with("Total") ? 10 : 8;
  return inCharacters(value * (1 / unit.size),
                      column.quantity == Quantity::Throughput ? 6 : characters - static_cast<int>(unit.name.size())) +
         unit.name;
}

void print(const Style& style, const std::vector<Column>& columns, std::size_t rows,
           const std::function<Row(std::size_t)>& row, std::ostream& out, std::size_t unitRows) {
  const bool hasUnitLine = style.csv || style.timeUnit != "auto";
  std::vector<double> largest(columns.size());
  for (std::size_t i = 0; hasUnitLine && i < std::min(rows, unitRows); ++i) {
    const Row cells = row(i);
    for (std::size_t c = 0; c < cells.size(); ++c) {
      if (const double* value = std::get_if<double>(&cells[c])) largest[c] = std::max(largest[c], *value);
    }
  }
  std::vector<Unit> units;
  std::vector<std::string> line;
  for (const Column& column : columns) {
    units.push_back(unitFor(column.quantity, largest[units.size()], style.timeUnit));
    line.push_back(style.csv ? csvString(column.title) : column.title);
  }
  printLine(style, columns, line, out);
  std::ranges::transform(units, line.begin(), &Unit::name);
  if (hasUnitLine) printLine(style, columns, line, out);
  for (std::size_t i = 0; i < rows; ++i) {
    const Row cells = row(i);
    for (std::size_t c = 0; c < cells.size(); ++c) {
      if (const double* value = std::get_if<double>(&cells[c])) {
        line[c] = hasUnitLine ? inColumnUnit(style, columns[c], units[c], *value) : withOwnUnit(columns[c], *value);
      } else if (const auto* text = std::get_if<std::string>(&cells[c])) {
        line[c] = style.csv ? csvString(printable(*text)) : printable(*text);
      } else {
        line[c] = style.csv ? "" : "-";
      }
    }
    printLine(style, columns, line, out);
  }
}

}  // namespace kernlane::nvprof
