#include "tests/support/files.h"

#include <fmt/ranges.h>
#include <sqlite3.h>
#include <sys/resource.h>

#include <fstream>
#include <sstream>

#include "model/import/load_trace.h"
#include "model/records/error.h"
#include "model/system/subprocess.h"

namespace kernlane::test {

std::string readFile(const fs::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

std::string lineOf(const fs::path& path, std::string_view text) {
  const std::string source = readFile(path);
  EXPECT_THAT(source, HasSubstr(text));
  return std::to_string(std::ranges::count(source.substr(0, source.find(text)), '\n') + 1);
}

fs::path Scratch::write(const std::string& name, std::string_view bytes) const {
  std::ofstream(*this / name, std::ios::binary) << bytes;
  return *this / name;
}

fs::path Scratch::writeDatabase(const std::string& name, const std::string& sql) const {
  sqlite3* database = nullptr;
  sqlite3_open((*this / name).c_str(), &database);
  EXPECT_EQ(sqlite3_exec(database, sql.c_str(), nullptr, nullptr, nullptr), SQLITE_OK) << sqlite3_errmsg(database);
  sqlite3_close(database);
  return *this / name;
}

Outcome Scratch::shell(const std::string& line) const {
  const StandardFiles files{.output = folder_.path() / "out", .errors = folder_.path() / "errors"};
  // What a recorded program's own work is worth depends on its getting the cores. Where it is allowed, as in CI, the
  // command inherits a priority that leaves the machine's other programs only a few percent of them.
  setpriority(PRIO_PROCESS, 0, PRIO_MIN);
  const std::string script = "cd \"$1\"; PATH=$2/bin:$2/tests:$PATH; " + line;
  const std::optional<int> status = runQuietly({"bash", "-c", script, "test", path(), BUILD_FOLDER}, [] {}, files);
  return {status.value_or(-1), readFile(files.output), readFile(files.errors)};
}

TracePtr load(const fs::path& path) { return loadTrace({path}); }

std::string refusalOf(const fs::path& path) try {
  load(path);
  return "it opened";
} catch (const Error& error) {
  return error.what();
}

std::string warningsOf(const Trace& trace) {
  std::string all;
  for (const Source& source : trace.sources) all += fmt::to_string(fmt::join(source.run.warnings, " "));
  return all;
}

Rows rowsOf(const Table& table) {
  Rows rows(table.rows);
  for (std::size_t row = 0; row < table.rows; ++row) {
    for (const Column& column : table.columns) rows[row][column.key] = plainText(column.value(row));
  }
  return rows;
}

Rows report(const char* name, const TracePtr& trace, const Scope& scope) {
  return rowsOf(findReport(name)->make(Analysis(trace, scope)));
}

std::int64_t sum(const Rows& rows, const std::string& column, const std::string& key, const std::string& part) {
  std::int64_t total = 0;
  const Rows matching = where(rows, key, part);
  EXPECT_FALSE(matching.empty()) << "no row has '" << part << "' in its " << key;
  for (const auto& row : matching) total += std::stoll(row.at(column));
  return total;
}

Rows where(Rows rows, const std::string& key, const std::string& part) {
  std::erase_if(rows, [&](const auto& row) { return !part.empty() && row.at(key).find(part) == std::string::npos; });
  return rows;
}

}  // namespace kernlane::test
