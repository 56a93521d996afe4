#include "model/import/sqlite_file.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <fstream>
#include <ranges>
#include <vector>

#include "model/records/error.h"
#include "model/records/units.h"

namespace kernlane {
namespace {

[[noreturn]] void failAsDamaged(sqlite3* database) {
  throw Error("its SQLite database is damaged or cut short ({}): copy the file again", sqlite3_errmsg(database));
}

}  // namespace

std::string_view Cell::bytes() const {
  const auto* data = static_cast<const char*>(sqlite3_value_blob(value_));
  return {data, static_cast<std::size_t>(sqlite3_value_bytes(value_))};
}

SqliteFile::SqliteFile(const std::filesystem::path& path, Progress progress) : progress_(std::move(progress)) {
  if (std::ifstream(path, std::ios::binary).get() != kSignature[0])
    throw Error("it is a zipped database: gunzip it first");
  std::string uri = "file:";
  for (const unsigned char c : path.string()) uri += fmt::format("%{:02x}", c);
  open(uri + "?immutable=1");
  listTables();
}

SqliteFile::SqliteFile(std::string image, Progress progress)
    : image_(std::move(image)), progress_(std::move(progress)) {
  open(":memory:");
  sqlite3_deserialize(database_.get(), "main", reinterpret_cast<unsigned char*>(image_.data()), std::ssize(image_),
                      std::ssize(image_), SQLITE_DESERIALIZE_READONLY);
  listTables();
}

bool SqliteFile::isDatabaseWith(const std::filesystem::path& path, std::string_view head, const char* table) {
  return head.starts_with(kSignature) && SqliteFile(path, [](double) {}).tables_.contains(table);
}

void SqliteFile::open(const std::string& uri) {
  sqlite3* database = nullptr;
  const int status =
      sqlite3_open_v2(uri.c_str(), &database, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, nullptr);
  database_.reset(database);
  if (status != SQLITE_OK) throw Error("{}", sqlite3_errstr(status));
  sqlite3_db_config(database, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, nullptr);
}

void SqliteFile::listTables() {
  const SqliteStatement names = prepare("SELECT name FROM sqlite_master WHERE type = 'table'");
  while (step(names.get())) tables_.emplace(Cell(sqlite3_column_value(names.get(), 0)).bytes());
  for (const char* table : {"CUPTI_ACTIVITY_KIND_RUNTIME", "CUPTI_ACTIVITY_KIND_DRIVER", "CUPTI_ACTIVITY_KIND_KERNEL",
                            "CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL", "CUPTI_ACTIVITY_KIND_MEMCPY",
                            "CUPTI_ACTIVITY_KIND_MARKER", "NVTX_EVENTS"}) {
    forEach(table, {"max(rowid)"}, [&](Cell count) { rowsExpected_ += count.u32(); });
  }
}

SqliteStatement SqliteFile::prepare(const std::string& sql) {
  sqlite3_stmt* statement = nullptr;
  if (sqlite3_prepare_v2(database_.get(), sql.c_str(), -1, &statement, nullptr) != SQLITE_OK)
    failAsDamaged(database_.get());
  return {statement, sqlite3_finalize};
}

SqliteStatement SqliteFile::select(const std::string& table, std::span<const char* const> columns) {
  if (!tables_.contains(table)) return {nullptr, sqlite3_finalize};
  std::set<std::string> present{"max(rowid)"};
  const SqliteStatement all = prepare("SELECT * FROM " + table);
  for (int i = 0; i < sqlite3_column_count(all.get()); ++i) present.insert(sqlite3_column_name(all.get(), i));
  std::vector<std::string> chosen;
  for (const std::string_view choices : columns) {
    chosen.emplace_back("NULL");
    for (const auto choice : std::views::split(choices, '|')) {
      const std::string name(choice.begin(), choice.end());
      if (chosen.back() == "NULL" && present.contains(name)) chosen.back() = name;
    }
  }
  return prepare(fmt::format("SELECT {} FROM {}", fmt::join(chosen, ", "), table));
}

bool SqliteFile::step(sqlite3_stmt* statement) {
  if (++rowsRead_ % 16384 == 0) progress_(std::min(1.0, shareOf(rowsRead_, rowsExpected_)));
  const int status = sqlite3_step(statement);
  if (status != SQLITE_ROW && status != SQLITE_DONE) failAsDamaged(database_.get());
  return status == SQLITE_ROW;
}

}  // namespace kernlane
