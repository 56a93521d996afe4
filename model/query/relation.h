#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/reports/table.h"

struct sqlite3;
struct sqlite3_context;

namespace kernlane::query {

/// What a query is about to ask of a relation. The engine checks each row again, so this is only a chance to skip some.
struct Request {
  enum class Test : std::uint8_t { Equals, AtLeast, AtMost };
  struct Condition {
    int column = 0;
    Test test{};
    Value value;  ///< An integer or text.
  };

  std::vector<Condition> conditions;
  /// If any, rows that agree in these must come one after another.
  std::vector<int> groups;
};

class Rows {
 public:
  virtual ~Rows() = default;
  /// Goes to the next row, or at first to the first. False past the last.
  virtual bool next() = 0;
  /// The same for a row however it is reached.
  virtual std::int64_t id() const = 0;
  virtual void give(int column, sqlite3_context* to) const = 0;
};

/// A table that SQLite reads straight from the model.
class Relation {
 public:
  virtual ~Relation() = default;
  /// Its columns as CREATE TABLE has them.
  virtual std::string columns() const = 0;
  virtual double rowCount() const = 0;
  virtual bool canSkipBy(int /*column*/) const { return false; }
  virtual bool canGroupBy(int /*column*/) const { return false; }
  virtual std::unique_ptr<Rows> read(const Request& request) const = 0;
};

using MakeRelation = std::function<std::unique_ptr<Relation>()>;

/// Gives a database a table of this name, which is made when a statement first names it.
void serve(sqlite3* database, const std::string& name, MakeRelation make);

/// If its first column is `id`, that must ascend.
std::unique_ptr<Relation> relationOf(Table table);

}  // namespace kernlane::query
