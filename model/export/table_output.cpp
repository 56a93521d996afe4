#include "model/export/table_output.h"

#include <absl/strings/ascii.h>
#include <fmt/ranges.h>
#include <rapidjson/writer.h>
#include <utf8.h>

#include <cmath>

#include "model/records/names.h"
#include "model/records/units.h"
#include "model/reports/shown_table.h"

namespace kernlane {
namespace {

std::size_t widthOf(const std::string& text) { return utf8::distance(text.begin(), text.end()); }

bool isText(const Value& value) {
  return std::holds_alternative<std::string>(value) || std::holds_alternative<const Name*>(value) ||
         std::holds_alternative<std::vector<std::string>>(value);
}

std::string jsonValue(const Value& value) {
  if (const auto* list = std::get_if<std::vector<std::string>>(&value)) {
    return fmt::format("[{}]", fmt::join(*list | std::views::transform(jsonString), ", "));
  }
  if (isText(value)) return jsonString(plainText(value));
  const auto* real = std::get_if<double>(&value);
  const bool isMissing = std::holds_alternative<std::monostate>(value) || (real != nullptr && !std::isfinite(*real));
  return isMissing ? "null" : plainText(value);
}

}  // namespace

std::string csvString(std::string_view text) {
  std::string quoted = text.find_first_of("=+-@\t\r") == 0 ? "\"'" : "\"";
  for (const char c : validUtf8(text)) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

std::string jsonString(std::string_view text) {
  const std::string valid = validUtf8(text);
  rapidjson::StringBuffer buffer;
  rapidjson::Writer(buffer).String(valid.data(), static_cast<rapidjson::SizeType>(valid.size()));
  return {buffer.GetString(), buffer.GetSize()};
}

void writeText(const Table& table, std::ostream& out, std::size_t rowLimit) {
  constexpr std::size_t kWidestPadding = 80;
  const ShownTable shown(table);
  const std::size_t rows = std::min(table.rows, rowLimit);
  std::vector<std::size_t> widths;
  for (std::size_t i = 0; i < shown.columns(); ++i) {
    std::size_t width = widthOf(shown.column(i).title);
    for (std::size_t row = 0; row < rows; ++row) width = std::max(width, widthOf(shown.text(i, row)));
    widths.push_back(std::min(width, kWidestPadding));
  }
  const auto writeLine = [&](const auto& textOf) {
    std::string line;
    for (std::size_t i = 0; i < shown.columns(); ++i) {
      const std::string text = textOf(i);
      const std::string padding(widths[i] - std::min(widths[i], widthOf(text)), ' ');
      line += (shown.column(i).isFigure() ? padding + text : text + padding) + "  ";
    }
    out << line.erase(line.find_last_not_of(' ') + 1) << '\n';
  };
  writeLine([&](std::size_t i) { return shown.column(i).title; });
  for (std::size_t row = 0; row < rows; ++row) writeLine([&](std::size_t i) { return shown.text(i, row); });
  if (rows < table.rows) out << "and " << formatCount(static_cast<std::int64_t>(table.rows - rows)) << " more\n";
}

void writeRecords(const Table& table, std::ostream& out) {
  for (std::size_t row = 0; row < table.rows; ++row) {
    if (row > 0) out << '\n';
    for (const Column& column : table.columns) {
      if (column.title.empty()) continue;
      const Value value = column.value(row);
      const auto* list = std::get_if<std::vector<std::string>>(&value);
      std::string title = column.title;
      for (const std::string& line : list != nullptr ? *list : std::vector{displayText(value, column.unit)}) {
        if (!line.empty()) out << fmt::format("{:<12}{}\n", std::exchange(title, ""), printable(line));
      }
    }
  }
}

void writeCsv(const Table& table, std::ostream& out) {
  // A query's columns can be named anything.
  const auto heading = [](const Column& column) {
    return std::ranges::all_of(column.key, [](char c) { return c == '_' || absl::ascii_isalnum(c); })
               ? column.key
               : csvString(column.key);
  };
  out << fmt::format("{}\n", fmt::join(table.columns | std::views::transform(heading), ","));
  for (std::size_t row = 0; row < table.rows; ++row) {
    std::string line;
    for (const Column& column : table.columns) {
      const Value value = column.value(row);
      line += (isText(value) ? csvString(plainText(value)) : plainText(value)) + ',';
    }
    line.back() = '\n';
    out << line;
  }
}

void writeJson(const Table& table, std::ostream& out) {
  std::vector<std::string> keys(table.columns.size());
  std::ranges::transform(table.columns, keys.begin(), jsonString, &Column::key);
  out << '[';
  for (std::size_t row = 0; row < table.rows; ++row) {
    std::string line = row == 0 ? "\n{" : ",\n{";
    for (const Column& column : table.columns) {
      line += fmt::format("{}{}: {}", &column == table.columns.data() ? "" : ", ", keys[&column - table.columns.data()],
                          jsonValue(column.value(row)));
    }
    out << line << '}';
  }
  out << (table.rows == 0 ? "]\n" : "\n]\n");
}

}  // namespace kernlane
