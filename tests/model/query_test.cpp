#include "model/query/query.h"
#include "model/import/load_trace.h"

#include <sqlite3.h>

#include <thread>

#include "model/export/export_trace.h"
#include "model/import/sqlite_file.h"
#include "model/records/error.h"
#include "tests/bench/synthetic_trace.h"
#include "tests/support/files.h"

namespace kernlane::test {
namespace {

using Grid = std::vector<std::vector<std::string>>;

Grid answer(const Analysis& analysis, const std::string& sql) {
  const Table table = query::run(analysis, sql);
  Grid cells(table.rows);
  for (std::size_t row = 0; row < table.rows; ++row) {
    for (const Column& column : table.columns) cells[row].push_back(plainText(column.value(row)));
  }
  return cells;
}

/// What SQLite itself gives for a file.
Grid answer(const fs::path& file, const std::string& sql) {
  sqlite3* database = nullptr;
  sqlite3_open(file.c_str(), &database);
  const SqliteHandle handle(database, sqlite3_close);
  Grid cells;
  const auto addRow = [](void* all, int count, char** values, char**) {
    std::vector<std::string>& row = static_cast<Grid*>(all)->emplace_back();
    for (const char* value : std::span(values, count)) row.emplace_back(value != nullptr ? value : "");
    return 0;
  };
  EXPECT_EQ(sqlite3_exec(database, sql.c_str(), addRow, &cells, nullptr), SQLITE_OK) << sqlite3_errmsg(database);
  return cells;
}

std::string refusalOf(const Analysis& analysis, const std::string& sql) {
  try {
    query::run(analysis, sql);
  } catch (const Error& error) {
    return error.what();
  }
  return "it was run";
}

TEST(Query, EachDocumentedExampleIsTheWindowsAndHasRows) {
  const Analysis analysis(load(kSample));
  const std::string page = readFile(SOURCE_FOLDER "/docs/queries.md");
  for (const query::Example& example : query::examples()) {
    EXPECT_THAT(page, HasSubstr(fmt::format("{}\n\n```sql\n{}\n```", example.question, example.sql)));
    EXPECT_GT(query::run(analysis, example.sql).rows, 0) << example.question;
  }
  EXPECT_EQ(answer(analysis, "SELECT count(*), sum(duration_ns) FROM events WHERE kind = 'kernel'"),
            answer(analysis, "SELECT sum(calls), sum(total_ns) FROM report_summary WHERE kind = 'kernel'"));
}

TEST(Query, ShortCutsThroughTheIndexGiveWhatSqliteGivesForTheExport) {
  const Scratch scratch;
  std::string events = "[";
  for (int i = 0; i < 10'000; ++i) {
    events += fmt::format(R"({{"ph":"X","cat":"{}","name":"step {}","pid":1,"tid":{},"ts":{},"dur":{}}},)",
                          i % 5 == 0 ? "cuda_runtime" : "user_annotation", i % 7000, i % 3,
                          1'700'000'000'000'000 + i * 10, i % 7);
  }
  writeSyntheticTrace(scratch / "s.klane", 30'000);
  const Analysis analysis(loadTrace({scratch / "s.klane", scratch.write("t.json", events + "]")}));
  exportTrace(analysis, exporterFor("sqlite", {}), scratch / "t.sqlite", false);
  for (const char* sql : {
           "SELECT name, count(*), sum(duration_ns) FROM events GROUP BY name ORDER BY name",
           "SELECT kind, name, count(*) FROM events WHERE thread = 10 GROUP BY kind, name ORDER BY 1, 2",
           "SELECT kind, count(*) FROM events WHERE name IN ('step 6001', 'load', 'gemm_0') GROUP BY kind ORDER BY 1",
           "SELECT count(*) FROM (SELECT DISTINCT name FROM events)",
           "SELECT kind, count(*) FROM events GROUP BY kind ORDER BY kind DESC",
           "SELECT * FROM events WHERE start_ns > 20000000 AND start_ns <= 2.1e7 ORDER BY 1, 2, 3, 4, 5, 6, 7",
           "SELECT count(*) FROM events WHERE name = 'LOAD' COLLATE NOCASE",
           "SELECT count(*) FROM events WHERE thread = 2 OR stream = 12 OR start_ns = 10000",
           "SELECT count(*) FROM events WHERE thread = '3' AND start_ns > -9223372036854775807",
           "SELECT line, count(*) FROM records JOIN shapes h ON h.id = shape JOIN stacks s ON s.id = stack GROUP BY 1",
           "SELECT count(*), sum(value) FROM arguments JOIN events USING (start_ns, thread)",
           "SELECT name, count(*) FROM edges JOIN threads ON id = from_thread GROUP BY 1",
       }) {
    const Grid expected = answer(scratch / "t.sqlite", sql);
    EXPECT_TRUE(answer(analysis, sql) == expected) << sql;
    EXPECT_NE(expected.at(0).back(), "") << sql;
  }
}

TEST(Query, CanOnlyReadAndOnlyTheTrace) {
  const Scratch scratch;
  const Analysis analysis(load(kSample));
  const std::string file = (scratch / "other.db").string();
  for (const std::string& sql :
       {"ATTACH '" + file + "' AS other", "VACUUM INTO '" + file + "'", std::string("DELETE FROM events"),
        std::string("CREATE TABLE mine (a)"), std::string("PRAGMA temp_store_directory = '.'")})
    EXPECT_THAT(refusalOf(analysis, sql), HasSubstr("can only read")) << sql;
  EXPECT_THAT(refusalOf(analysis, "SELECT load_extension('" + file + "')"), HasSubstr("not authorized"));
  EXPECT_THAT(refusalOf(analysis, "SELECT 1; SELECT 2"), HasSubstr("one at a time"));
  EXPECT_THAT(refusalOf(analysis, "SELECT * FROM kernels"), HasSubstr("SELECT * FROM tables"));
  EXPECT_EQ(answer(analysis, "SELECT 1; -- done"), Grid{{"1"}});
  EXPECT_TRUE(fs::is_empty(scratch.path()));
}

TEST(Query, OneThatNeverEndsCanBeCancelled) {
  std::stop_source stop;
  const Analysis analysis(load(kSample), {}, stop.get_token());
  const std::jthread canceller([&] { stop.request_stop(); });
  EXPECT_THROW(
      query::run(analysis, "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"),
      Cancelled);
}

TEST(Query, AnyColumnNameStaysText) {
  const Scratch scratch;
  const std::string command = R"(kernlane query 'SELECT 1 AS "=a,""b", 2 AS x, 3 AS x' )" + kSample.string();
  EXPECT_EQ(scratch.shell(command + " --format csv").out, "\"'=a,\"\"b\",x,x_\n1,2,3\n");
  EXPECT_EQ(scratch.shell(command + " --format json").out, "[\n{\"=a,\\\"b\": 1, \"x\": 2, \"x_\": 3}\n]\n");
}

}  // namespace
}  // namespace kernlane::test
