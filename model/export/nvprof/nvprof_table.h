#pragma once

#include <cstdint>

#include <functional>
#include <ostream>
#include <string>
#include <variant>
#include <vector>

/// Tables laid out as nvprof did, to the character, for the scripts that read them.
namespace kernlane::nvprof {

struct Style {
  bool csv = false;
  std::string timeUnit = "auto";  ///< s, ms, us, ns, col or auto.
  bool demangle = true;
  bool threadColumn = false;
  std::string prefix = "========";  ///< "==PID==" when a program was run.
};

enum class Quantity { Text, Count, Percent, Time, Size, Throughput };

struct Column {
  std::string title;
  int width = 0;  ///< 0 for the last, which is not padded.
  Quantity quantity = Quantity::Text;
  bool sixDecimals = false;
};

using Cell = std::variant<std::monostate, double, std::string>;
using Row = std::vector<Cell>;

inline Cell number(std::int64_t value) { return static_cast<double>(value); }

/// Such as "3.7051ms" or "4.0000KB".
std::string withOwnUnit(const Column& column, double value);

/// Where a column has one unit, the largest value among the first `unitRows` rows decides it.
void print(const Style& style, const std::vector<Column>& columns, std::size_t rows,
           const std::function<Row(std::size_t)>& row, std::ostream& out, std::size_t unitRows = SIZE_MAX);

}  // namespace kernlane::nvprof
