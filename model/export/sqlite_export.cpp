// docs/importing.md describes this schema. Scripts rely on it: add, never rename.
#include "model/export/export_trace.h"
#include "model/import/sqlite_file.h"
#include "model/records/error.h"
#include "model/records/names.h"

namespace kernlane {
namespace {

constexpr const char* kSchema = R"(
PRAGMA journal_mode = OFF;
PRAGMA user_version = 1;
BEGIN;
CREATE TABLE trace (origin_ns INTEGER);
CREATE TABLE processes (id INTEGER PRIMARY KEY, pid INTEGER, name TEXT, host TEXT, rank INTEGER);
CREATE TABLE threads (id INTEGER PRIMARY KEY, process INTEGER, tid INTEGER, name TEXT);
CREATE TABLE devices (id INTEGER PRIMARY KEY, process INTEGER, ordinal INTEGER, name TEXT);
CREATE TABLE shapes (id INTEGER PRIMARY KEY, kind TEXT, name TEXT, bytes INTEGER, grid_x INTEGER, grid_y INTEGER,
  grid_z INTEGER, block_x INTEGER, block_y INTEGER, block_z INTEGER, registers INTEGER, shared_bytes INTEGER,
  result INTEGER);
CREATE TABLE records (start_ns INTEGER, duration_ns INTEGER, shape INTEGER, correlation_id INTEGER, process INTEGER,
  thread INTEGER, device INTEGER, stream INTEGER);
CREATE VIEW events AS SELECT records.*, kind, name, bytes, grid_x, grid_y, grid_z, block_x, block_y, block_z,
  registers, shared_bytes, result FROM records JOIN shapes ON shapes.id = shape;
)";

class Database {
 public:
  explicit Database(const std::filesystem::path& path) {
    sqlite3* database = nullptr;
    const int status = sqlite3_open(path.string().c_str(), &database);
    database_.reset(database);
    check(status);
  }

  void run(const char* sql) { check(sqlite3_exec(database_.get(), sql, nullptr, nullptr, nullptr)); }

  template <class... Values>
  void insert(std::string_view table, const Values&... values) {
    SqliteStatement& statement = inserts_.try_emplace(table, nullptr, sqlite3_finalize).first->second;
    if (!statement) {
      std::string sql = fmt::format("INSERT INTO {} VALUES (?", table);
      for (std::size_t i = 1; i < sizeof...(values); ++i) sql += ", ?";
      sqlite3_stmt* prepared = nullptr;
      check(sqlite3_prepare_v2(database_.get(), (sql + ")").c_str(), -1, &prepared, nullptr));
      statement.reset(prepared);
    }
    int position = 0;
    (bind(statement.get(), ++position, values), ...);
    sqlite3_step(statement.get());
    check(sqlite3_reset(statement.get()));
  }

 private:
  template <class Value>
  static void bind(sqlite3_stmt* statement, int position, const Value& value) {
    if constexpr (std::is_convertible_v<Value, std::string_view>) {
      const std::string text = validUtf8(value);
      sqlite3_bind_text64(statement, position, text.data(), text.size(), SQLITE_TRANSIENT, SQLITE_UTF8);
    } else if constexpr (std::is_enum_v<Value>) {
      indexOf(value) == UINT32_MAX ? sqlite3_bind_null(statement, position)
                                   : sqlite3_bind_int64(statement, position, indexOf(value));
    } else {
      sqlite3_bind_int64(statement, position, static_cast<std::int64_t>(value));
    }
  }

  void check(int status) const {
    if (status != SQLITE_OK) throw Error("cannot write the database: {}", sqlite3_errmsg(database_.get()));
  }

  SqliteHandle database_{nullptr, sqlite3_close};
  std::map<std::string_view, SqliteStatement> inserts_;
};

}  // namespace

void writeSqlite(const Analysis& analysis, const std::filesystem::path& path) {
  const Trace& trace = analysis.trace();
  const Catalog& catalog = trace.catalog;
  Database database(path);
  database.run(kSchema);
  database.insert("trace", trace.span.begin);
  for (const ProcessId id : catalog.processes.ids()) {
    const Process& process = catalog.processes[id];
    database.insert("processes", id, process.pid, process.name, process.host, process.rank);
  }
  for (const ThreadId id : catalog.threads.ids()) {
    database.insert("threads", id, catalog.threads[id].process, catalog.threads[id].tid, catalog.threads[id].label());
  }
  for (const DeviceId id : catalog.devices.ids()) {
    database.insert("devices", id, catalog.devices[id].process, catalog.devices[id].ordinal, catalog.devices[id].name);
  }
  const auto addShape = [&](std::size_t id, const Descriptor& shape, std::string_view name) {
    const auto& [grid, block, registers, staticShared, dynamicShared, carveout, residentClusters, clusterBlocks, sms] =
        shape.launch;
    database.insert("shapes", id, kindName(shape.kind), name, shape.bytes, grid[0], grid[1], grid[2], block[0],
                    block[1], block[2], registers, staticShared + dynamicShared, shape.result);
  };
  for (const DescriptorId id : catalog.descriptors.ids()) {
    if (!catalog.descriptors[id].has(kOwnName)) addShape(indexOf(id), catalog.descriptors[id], trace.name(id).full);
  }
  std::size_t nextShape = catalog.descriptors.size();
  for (const TrackId track : trace.tracks.ids()) {
    const TrackKey& key = trace.key(track);
    trace.forEach(track, analysis.scope().range, [&](EventRef ref, const Event& event) {
      if (ref.index % 4096 == 0) analysis.stopIfAsked();
      const bool hasOwnName = trace.descriptor(event).has(kOwnName);
      if (hasOwnName) addShape(nextShape, trace.descriptor(event), trace.wholeName(event));
      database.insert("records", event.start - trace.span.begin, event.duration,
                      hasOwnName ? nextShape++ : indexOf(event.descriptor), trace.correlationId(event), key.process,
                      key.thread, key.device, key.stream);
    });
  }
  database.run("COMMIT");
}

}  // namespace kernlane
