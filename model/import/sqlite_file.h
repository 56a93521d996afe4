#pragma once

#include <sqlite3.h>

#include <filesystem>
#include <memory>
#include <set>
#include <span>
#include <string>

#include "model/trace/progress.h"

namespace kernlane {

using SqliteHandle = std::unique_ptr<sqlite3, int (*)(sqlite3*)>;
using SqliteStatement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

/// One value of the current row. A column that the file lacks reads as null, 0 and empty.
class Cell {
 public:
  explicit Cell(sqlite3_value* value) : value_(value) {}

  bool isNull() const { return sqlite3_value_type(value_) == SQLITE_NULL; }
  std::int64_t operator*() const { return sqlite3_value_int64(value_); }
  /// Unsigned fields are stored signed, and are often negative.
  std::uint32_t u32() const { return static_cast<std::uint32_t>(**this); }
  /// Text, or the bytes of a blob.
  std::string_view bytes() const;

 private:
  sqlite3_value* value_;
};

/// Another tool's database, read without locks or journals so that nothing is written beside it.
class SqliteFile {
 public:
  static constexpr std::string_view kSignature = "SQLite format 3";

  SqliteFile(const std::filesystem::path& path, Progress progress);
  SqliteFile(std::string image, Progress progress);

  /// Whether `head` begins a database that has this table.
  static bool isDatabaseWith(const std::filesystem::path& path, std::string_view head, const char* table);

  /// Calls `visit` with one Cell for each of `columns`, for each row of a table that may be missing.
  /// "a|b" takes whichever of the two the table has, since schemas change between versions.
  template <std::size_t N, class Visit>
  void forEach(const std::string& table, const char* const (&columns)[N], Visit visit) {
    const SqliteStatement rows = select(table, columns);
    while (rows && step(rows.get())) {
      [&]<std::size_t... I>(std::index_sequence<I...>) {
        visit(Cell(sqlite3_column_value(rows.get(), I))...);
      }(std::make_index_sequence<N>());
    }
  }

 private:
  void open(const std::string& uri);
  void listTables();
  SqliteStatement prepare(const std::string& sql);
  SqliteStatement select(const std::string& table, std::span<const char* const> columns);
  bool step(sqlite3_stmt* statement);

  std::string image_;
  Progress progress_;
  SqliteHandle database_{nullptr, sqlite3_close};
  std::set<std::string> tables_;
  std::int64_t rowsRead_ = 0;
  std::int64_t rowsExpected_ = 0;
};

}  // namespace kernlane
