#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "model/trace/trace.h"

namespace kernlane {

/// How people are shown a column. Programs get the plain value.
enum class Unit { Text, Id, Count, Duration, Time, Share, Bytes, Ratio, Bars };

/// The letters of Unit::Bars, from none to the tallest.
constexpr std::string_view kBarLetters = "·▁▂▃▄▅▆▇█";

/// A cell: empty, a flag, an integer, a real number, text, a name from the trace, or a list of sentences.
using Value =
    std::variant<std::monostate, bool, std::int64_t, double, std::string, const Name*, std::vector<std::string>>;

struct Column {
  std::string key;    ///< For CSV and JSON. Scripts rely on these: add, never rename.
  std::string title;  ///< For people. A column without one is for programs only.
  Unit unit = Unit::Text;
  std::function<Value(std::size_t row)> value;

  bool isFigure() const { return unit != Unit::Text && unit != Unit::Bars; }
};

/// What a report returns, and what the terminal and the panels both show. Cells are worked out as they are asked for.
struct Table {
  TracePtr trace;  ///< Keeps the names in the cells alive.
  std::size_t rows = 0;
  std::vector<Column> columns;
  /// The event on the timeline that stands for a row, if there is one.
  std::function<std::optional<EventRef>(std::size_t row)> evidence = [](std::size_t) { return std::nullopt; };
  /// For a row that stands for a stretch of time instead.
  std::function<TimeRange(std::size_t row)> stretch;
  bool hasChosenColumns = false;  ///< The user named them, so even a blank one is shown.
};

/// A cell as people read it.
std::string displayText(const Value& value, Unit unit);
/// A cell as programs read it, with names in full.
std::string plainText(const Value& value);

template <class T>
Value toValue(T value) {
  if constexpr (requires { value.has_value(); }) {
    return value ? toValue(*value) : Value();
  } else if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
    return static_cast<std::int64_t>(value);
  } else if constexpr (std::is_convertible_v<T, std::string_view>) {
    return std::string(std::move(value));
  } else {
    return value;
  }
}

/// Makes a table out of a list of structs, one column at a time.
template <class Row>
class TableOf {
 public:
  TableOf(TracePtr trace, std::vector<Row> rows)
      : rows_(std::make_shared<const std::vector<Row>>(std::move(rows))), table_{std::move(trace), rows_->size()} {}

  /// `get` is a member of Row, or a function of one.
  template <class Get>
  TableOf& column(std::string key, std::string title, Unit unit, Get get) {
    add(std::move(key), std::move(title), unit,
        [get = std::move(get)](const Row& row) { return toValue(std::invoke(get, row)); });
    return *this;
  }

  /// A column for programs only.
  template <class Get>
  TableOf& field(std::string key, Get get) {
    return column(std::move(key), "", Unit::Text, std::move(get));
  }

  TableOf& evidence(std::function<std::optional<EventRef>(const Row&)> find) {
    table_.evidence = [rows = rows_, find = std::move(find)](std::size_t row) { return find((*rows)[row]); };
    return *this;
  }

  TableOf& stretch(std::function<TimeRange(const Row&)> find) {
    table_.stretch = [rows = rows_, find = std::move(find)](std::size_t row) { return find((*rows)[row]); };
    return *this;
  }

  operator Table() const { return table_; }

 private:
  void add(std::string key, std::string title, Unit unit, std::function<Value(const Row&)> get) {
    table_.columns.push_back({std::move(key), std::move(title), unit,
                              [rows = rows_, get = std::move(get)](std::size_t row) { return get((*rows)[row]); }});
  }

  std::shared_ptr<const std::vector<Row>> rows_;
  Table table_;
};

}  // namespace kernlane
