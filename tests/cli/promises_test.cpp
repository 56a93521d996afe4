// What a released version did must go on working. The lists in tests/data were written by that version itself.
#include <absl/strings/str_split.h>
#include <fmt/ranges.h>
#include <sqlite3.h>

#include "tests/support/files.h"

namespace kernlane::test {
namespace {

const fs::path kReleased = SOURCE_FOLDER "/tests/data/version-1";

using Words = std::vector<std::string>;

/// Lines of "key: word word".
std::map<std::string, Words> listIn(const char* file) {
  std::map<std::string, Words> list;
  for (const std::string& line : Words(absl::StrSplit(readFile(kReleased / file), '\n', absl::SkipEmpty()))) {
    const std::pair<std::string, std::string> parts = absl::StrSplit(line, ": ");
    list[parts.first] = absl::StrSplit(parts.second, ' ', absl::SkipEmpty());
  }
  EXPECT_FALSE(list.empty()) << file;
  return list;
}

class Promises : public testing::Test {
 protected:
  std::string outputOf(const std::string& arguments) const {
    const Outcome outcome = scratch.shell(fmt::format("cd '{}'; kernlane {}", kReleased.string(), arguments));
    EXPECT_EQ(outcome.status, 0) << arguments << ": " << outcome.errors;
    return outcome.out;
  }

  Scratch scratch;
};

TEST_F(Promises, EveryCommandKeepsItsFlags) {
  for (const auto& [command, flags] : listIn("flags.txt")) {
    const Words known = absl::StrSplit(outputOf(command + " --help"), absl::ByAnyChar(" ,\n=[]{}"));
    EXPECT_THAT(known, testing::IsSupersetOf(flags)) << command;
  }
}

TEST_F(Promises, EveryReportKeepsItsColumnsInTheirPlaces) {
  for (const auto& [command, columns] : listIn("columns.txt")) {
    const std::string csv = outputOf(command + " --format csv");
    Words header = absl::StrSplit(csv.substr(0, csv.find('\n')), ',');
    header.resize(columns.size());
    EXPECT_EQ(header, columns) << command;
  }
}

TEST_F(Promises, TheSqliteExportKeepsItsTables) {
  outputOf(fmt::format("export planted.klane -o '{}'", (scratch / "t.sqlite").string()));
  sqlite3* database = nullptr;
  sqlite3_open((scratch / "t.sqlite").c_str(), &database);
  for (const auto& [table, columns] : listIn("tables.txt")) {
    const std::string query = fmt::format("SELECT {} FROM {}", fmt::join(columns, ", "), table);
    EXPECT_EQ(sqlite3_exec(database, query.c_str(), nullptr, nullptr, nullptr), SQLITE_OK) << query;
  }
  sqlite3_close(database);
}

TEST_F(Promises, EveryRecordingOpensWholeWithItsTotals) {
  for (const auto& [file, totals] : listIn("totals.txt")) {
    const TracePtr trace = load(kReleased / file);
    const Rows summary = report("summary", trace);
    const Rows sampled = report("cpu", trace);
    const std::vector<std::int64_t> found{trace->eventCount(), trace->extent.length(), sum(summary, "calls"),
                                          sum(summary, "total_ns"),
                                          sampled.empty() ? 0 : sum(sampled, "self_ns", "function")};
    EXPECT_EQ(fmt::to_string(fmt::join(found, " ")), fmt::to_string(fmt::join(totals, " "))) << file;
  }
}

}  // namespace
}  // namespace kernlane::test
