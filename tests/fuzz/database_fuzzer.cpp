// The input is SQL that makes a database, so that changes fall on tables and values, not on SQLite's own pages.
#include <sqlite3.h>

#include <memory>
#include <string>

#include "tests/fuzz/exercise.h"

void fuzz(std::string_view input) {
  sqlite3* database = nullptr;
  sqlite3_open(":memory:", &database);
  sqlite3_limit(database, SQLITE_LIMIT_ATTACHED, 0);
  sqlite3_exec(database, ("PRAGMA page_size = 512;" + std::string(input)).c_str(), nullptr, nullptr, nullptr);
  sqlite3_int64 size = 0;
  const std::unique_ptr<unsigned char, void (*)(void*)> image(sqlite3_serialize(database, "main", &size, 0),
                                                              sqlite3_free);
  sqlite3_close(database);
  kernlane::test::exercise({reinterpret_cast<const char*>(image.get()), static_cast<std::size_t>(size)});
}
