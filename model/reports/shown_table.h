#pragma once

#include <span>
#include <unordered_map>

#include "model/reports/table.h"

namespace kernlane {

/// A label for each name: its brief form, with what sets it apart where another of them has the same.
std::unordered_map<const Name*, std::string> labelsApart(std::vector<const Name*> names);

/// A table as people see it, in the terminal, the window and a page: no blank column, and no two names alike.
class ShownTable {
 public:
  ShownTable() = default;
  explicit ShownTable(Table table);

  const Table& table() const { return table_; }
  std::size_t columns() const { return columns_.size(); }
  const Column& column(std::size_t column) const { return table_.columns[columns_[column]]; }
  std::string text(std::size_t column, std::size_t row) const;

 private:
  Table table_;
  std::vector<std::size_t> columns_;
  std::unordered_map<const Name*, std::string> labels_;
};

}  // namespace kernlane
