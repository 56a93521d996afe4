#pragma once

#include <sqlite3.h>

#include <filesystem>
#include <functional>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "model/import/unread.h"
#include "model/trace/progress.h"

namespace kernlane {

using SqliteHandle = std::unique_ptr<sqlite3, int (*)(sqlite3*)>;
using SqliteStatement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

/// One value of the current row. A column that the file lacks reads as null, 0 and empty.
class Cell {
 public:
  Cell(std::int64_t number, const std::string* bytes) : number_(number), bytes_(bytes) {}

  bool isNull() const { return bytes_ == nullptr; }
  std::int64_t operator*() const { return number_; }
  /// Unsigned fields are stored signed, and are often negative.
  std::uint32_t u32() const { return static_cast<std::uint32_t>(number_); }
  /// Text, or the bytes of a blob.
  std::string_view bytes() const { return isNull() ? std::string_view() : *bytes_; }

 private:
  std::int64_t number_;
  const std::string* bytes_;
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
    forEachBatch(table, columns, [&](std::span<const Cell> cells) {
      for (; !cells.empty(); cells = cells.subspan(N)) {
        [&]<std::size_t... I>(std::index_sequence<I...>) { visit(cells[I]...); }(std::make_index_sequence<N>());
      }
    });
  }

  /// Quick, and exact unless rows were deleted. A missing table has none.
  std::int64_t rowsIn(const std::string& table);
  /// Counts the rows of each table of timed records that nobody has asked for, and a write-ahead log.
  void countUnread(Unread& unread);

 private:
  static constexpr std::size_t kReaders = 2;

  void open(const std::string& uri);
  void listTables();
  std::string columnList(const std::string& table, std::span<const char* const> columns);
  void forEachBatch(const std::string& table, std::span<const char* const> columns,
                    const std::function<void(std::span<const Cell>)>& visit);

  std::string image_;
  Progress progress_;
  std::vector<SqliteHandle> readers_;  ///< A connection serves one thread at a time.
  std::set<std::string> tables_;
  std::set<std::string> tablesRead_;
  std::int64_t rowsRead_ = 0;
  std::int64_t rowsExpected_ = 0;
  std::int64_t bytesInLog_ = 0;
};

}  // namespace kernlane
