#include <sqlite3.h>

#include "model/export/export_trace.h"
#include "model/import/sqlite_file.h"
#include "model/query/events.h"
#include "model/query/tables.h"
#include "model/records/error.h"

namespace kernlane {

void writeSqlite(const Analysis& analysis, const std::filesystem::path& path) {
  sqlite3* database = nullptr;
  sqlite3_open(path.c_str(), &database);
  const SqliteHandle handle(database, sqlite3_close);

  std::string sql = "PRAGMA journal_mode = OFF; PRAGMA user_version = 1; BEGIN;";
  for (const query::StoredTable& table : query::storedTables()) {
    query::serve(database, fmt::format("live_{}", table.name), [&] { return table.make(analysis); });
    sql += fmt::format("CREATE TABLE {0} ({1}); INSERT INTO {0} SELECT * FROM live_{0};", table.name, table.columns);
  }
  sql += "CREATE VIEW events AS SELECT records.*, kind, name";
  for (const query::ShapeNumber& number : query::shapeNumbers()) sql.append(", ").append(number.key);
  sql += " FROM records JOIN shapes ON shapes.id = shape; COMMIT;";

  if (sqlite3_exec(database, sql.c_str(), nullptr, nullptr, nullptr) == SQLITE_OK) return;
  analysis.stopIfAsked();
  throw Error("cannot write the database: {}", sqlite3_errmsg(database));
}

}  // namespace kernlane
