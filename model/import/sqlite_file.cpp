#include "model/import/sqlite_file.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <deque>
#include <fstream>
#include <future>
#include <ranges>
#include <utility>

#include "model/records/error.h"
#include "model/records/units.h"

namespace kernlane {
namespace {

[[noreturn]] void failAsDamaged(sqlite3* database) {
  throw Error("its SQLite database is damaged or cut short ({}): copy the file again", sqlite3_errmsg(database));
}

std::string textOf(sqlite3_value* value) {
  const auto* data = static_cast<const char*>(sqlite3_value_blob(value));
  return std::string(std::string_view(data, sqlite3_value_bytes(value)));
}

SqliteStatement prepare(const SqliteHandle& database, const std::string& sql) {
  sqlite3_stmt* statement = nullptr;
  if (sqlite3_prepare_v2(database.get(), sql.c_str(), -1, &statement, nullptr) != SQLITE_OK)
    failAsDamaged(database.get());
  return {statement, sqlite3_finalize};
}

bool step(const SqliteStatement& statement) {
  const int status = sqlite3_step(statement.get());
  if (status != SQLITE_ROW && status != SQLITE_DONE) failAsDamaged(sqlite3_db_handle(statement.get()));
  return status == SQLITE_ROW;
}

std::int64_t numberFrom(const SqliteHandle& database, const std::string& sql) {
  const SqliteStatement query = prepare(database, sql);
  return step(query) ? sqlite3_column_int64(query.get(), 0) : 0;
}

struct Batch {
  std::vector<Cell> cells;
  std::deque<std::string> texts;
};

/// An SQL function that keeps its arguments. As a query's condition, it takes rows out of SQLite faster than stepping
/// through them does.
void keepRow(sqlite3_context* context, int count, sqlite3_value** values) {
  static const std::string noText;
  Batch& batch = *static_cast<Batch*>(sqlite3_user_data(context));
  for (sqlite3_value* value : std::span(values, count)) {
    switch (sqlite3_value_type(value)) {
      case SQLITE_NULL: batch.cells.emplace_back(0, nullptr); break;
      case SQLITE_INTEGER: batch.cells.emplace_back(sqlite3_value_int64(value), &noText); break;
      default: batch.cells.emplace_back(sqlite3_value_int64(value), &batch.texts.emplace_back(textOf(value)));
    }
  }
}

/// `batch` comes in only for its memory.
Batch readBatch(const SqliteHandle& database, const std::string& sql, Batch batch) {
  batch.cells.clear();
  batch.texts.clear();
  sqlite3_create_function(database.get(), "keep", -1, SQLITE_UTF8 | SQLITE_DIRECTONLY, &batch, keepRow, nullptr,
                          nullptr);
  step(prepare(database, sql));
  return batch;
}

}  // namespace

SqliteFile::SqliteFile(const std::filesystem::path& path, Progress progress) : progress_(std::move(progress)) {
  if (std::ifstream(path, std::ios::binary).get() != kSignature[0])
    throw Error("it is a zipped database: gunzip it first");
  std::string uri = "file:";
  for (const unsigned char c : path.string()) uri += fmt::format("%{:02x}", c);
  open(uri + "?immutable=1");
  std::error_code hasNone;
  const std::uintmax_t logged = std::filesystem::file_size(path.string() + "-wal", hasNone);
  if (!hasNone) bytesInLog_ = static_cast<std::int64_t>(logged);
  listTables();
}

SqliteFile::SqliteFile(std::string image, Progress progress)
    : image_(std::move(image)), progress_(std::move(progress)) {
  open(":memory:");
  for (const SqliteHandle& reader : readers_) {
    sqlite3_deserialize(reader.get(), "main", reinterpret_cast<unsigned char*>(image_.data()), std::ssize(image_),
                        std::ssize(image_), SQLITE_DESERIALIZE_READONLY);
  }
  listTables();
}

bool SqliteFile::isDatabaseWith(const std::filesystem::path& path, std::string_view head, const char* table) {
  return head.starts_with(kSignature) && SqliteFile(path, [](double) {}).tables_.contains(table);
}

void SqliteFile::open(const std::string& uri) {
  while (readers_.size() < kReaders) {
    sqlite3* database = nullptr;
    const int status =
        sqlite3_open_v2(uri.c_str(), &database, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, nullptr);
    readers_.emplace_back(database, sqlite3_close);
    if (status != SQLITE_OK) throw Error("{}", sqlite3_errstr(status));
    sqlite3_db_config(database, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, nullptr);
  }
}

void SqliteFile::listTables() {
  const SqliteStatement names = prepare(readers_[0], "SELECT name FROM sqlite_master WHERE type = 'table'");
  while (step(names)) tables_.insert(textOf(sqlite3_column_value(names.get(), 0)));
  for (const char* table : {"CUPTI_ACTIVITY_KIND_RUNTIME", "CUPTI_ACTIVITY_KIND_DRIVER", "CUPTI_ACTIVITY_KIND_KERNEL",
                            "CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL", "CUPTI_ACTIVITY_KIND_MEMCPY",
                            "CUPTI_ACTIVITY_KIND_MARKER", "NVTX_EVENTS"}) {
    rowsExpected_ += rowsIn(table);
  }
}

std::int64_t SqliteFile::rowsIn(const std::string& table) {
  if (!tables_.contains(table)) return 0;
  return static_cast<std::uint32_t>(numberFrom(readers_[0], "SELECT max(rowid) FROM " + table));
}

void SqliteFile::countUnread(Unread& unread) {
  unread.add("bytes of changes in its -wal file, which sqlite3's PRAGMA wal_checkpoint would apply", bytesInLog_);
  constexpr std::array kTimes{"start|timestamp|startedAt"};
  for (const std::string& table : tables_) {
    // The tools' own have such names. Others were added by users or by reports.
    const bool isTools = table.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == std::string::npos;
    const std::string quoted = '"' + table + '"';
    if (isTools && !tablesRead_.contains(table) && columnList(quoted, kTimes) != "NULL")
      unread.add("rows of " + table, numberFrom(readers_[0], "SELECT count(*) FROM " + quoted));
  }
}

std::string SqliteFile::columnList(const std::string& table, std::span<const char* const> columns) {
  std::set<std::string> present;
  const SqliteStatement all = prepare(readers_[0], "SELECT * FROM " + table);
  for (int i = 0; i < sqlite3_column_count(all.get()); ++i) present.insert(sqlite3_column_name(all.get(), i));
  std::vector<std::string> chosen;
  for (const std::string_view choices : columns) {
    chosen.emplace_back("NULL");
    for (const auto choice : std::views::split(choices, '|')) {
      const std::string name(choice.begin(), choice.end());
      if (chosen.back() == "NULL" && present.contains(name)) chosen.back() = name;
    }
  }
  return fmt::to_string(fmt::join(chosen, ", "));
}

void SqliteFile::forEachBatch(const std::string& table, std::span<const char* const> columns,
                              const std::function<void(std::span<const Cell>)>& visit) {
  constexpr std::int64_t kRows = 4096;
  if (!tables_.contains(table)) return;
  tablesRead_.insert(table);
  const std::string scan = fmt::format("SELECT 1 FROM {} WHERE keep({})", table, columnList(table, columns));
  const std::int64_t last = numberFrom(readers_[0], "SELECT max(rowid) FROM " + table);
  // Row ids nearly always count from 1. Whatever they are, the first batch has no lower bound and the last no upper.
  const std::int64_t count =
      std::clamp<std::int64_t>(last / kRows + 1, 1, numberFrom(readers_[0], "PRAGMA page_count"));
  const auto start = [&](std::int64_t i, Batch spare) {
    const std::string sql = scan + (i > 0 ? fmt::format(" AND rowid >= {}", last / count * i) : "") +
                            (i + 1 < count ? fmt::format(" AND rowid < {}", last / count * (i + 1)) : "") +
                            " ORDER BY rowid";
    return std::async(count > 1 ? std::launch::async : std::launch::deferred, readBatch,
                      std::cref(readers_[i % kReaders]), sql, std::move(spare));
  };
  std::deque<std::future<Batch>> coming;
  Batch current;
  for (std::int64_t i = 0; i < std::min<std::int64_t>(count, kReaders); ++i) coming.push_back(start(i, {}));
  for (std::int64_t next = kReaders; !coming.empty(); coming.pop_front(), ++next) {
    Batch spare = std::exchange(current, coming.front().get());
    if (next < count) coming.push_back(start(next, std::move(spare)));
    visit(current.cells);
    rowsRead_ += static_cast<std::int64_t>(current.cells.size() / columns.size());
    progress_(std::min(1.0, shareOf(rowsRead_, rowsExpected_)));
  }
}

}  // namespace kernlane
