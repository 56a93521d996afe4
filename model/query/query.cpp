#include "model/query/query.h"

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/ranges.h>
#include <sqlite3.h>

#include <algorithm>

#include "model/import/sqlite_file.h"
#include "model/query/events.h"
#include "model/query/tables.h"
#include "model/records/error.h"
#include "model/records/units.h"
#include "model/reports/cells.h"
#include "model/reports/reports.h"
#include "model/trace/trace_builder.h"

namespace kernlane::query {
namespace {

/// About half a gigabyte.
constexpr std::int64_t kMostCells = 50'000'000;
constexpr int kLongestText = 16 << 20;
/// SQLite's steps between two looks at whether to stop: about a millisecond's worth.
constexpr int kStepsBetweenChecks = 50'000;

std::vector<std::pair<std::string, MakeRelation>> relationsOf(const Analysis& analysis) {
  std::vector<std::pair<std::string, MakeRelation>> all;
  all.emplace_back("events", [&analysis] { return eventsRelation(analysis, true); });
  for (const StoredTable& table : storedTables()) all.emplace_back(table.name, [&] { return table.make(analysis); });
  for (const Report& report : allReports()) {
    all.emplace_back("report_" + absl::StrReplaceAll(report.name, {{"-", "_"}}),
                     [&] { return relationOf(report.make(analysis)); });
  }
  return all;
}

std::unique_ptr<Relation> schemaRelation() {
  return relationOf(
      TableOf(nullptr, schema()).field("name", &Outline::table).field("columns", [](const Outline& table) {
        return fmt::to_string(fmt::join(table.columns, ", "));
      }));
}

int allowOnlyReading(void* /*unused*/, int action, const char*, const char*, const char*, const char*) {
  const bool reads =
      action == SQLITE_SELECT || action == SQLITE_READ || action == SQLITE_FUNCTION || action == SQLITE_RECURSIVE;
  return reads ? SQLITE_OK : SQLITE_DENY;
}

Value cellAt(sqlite3_stmt* row, int column) {
  switch (sqlite3_column_type(row, column)) {
    case SQLITE_NULL: return {};
    case SQLITE_INTEGER: return std::int64_t{sqlite3_column_int64(row, column)};
    case SQLITE_FLOAT: return sqlite3_column_double(row, column);
    default: break;
  }
  const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(row, column));
  return text != nullptr ? std::string(text, sqlite3_column_bytes(row, column)) : std::string();
}

Unit unitOf(std::string_view name, const Value& first) {
  if (name == "start_ns") return Unit::Time;
  if (name.ends_with("_ns")) return Unit::Duration;
  return std::holds_alternative<std::string>(first) ? Unit::Text : Unit::Id;
}

/// A row that has times stands for that stretch of the timeline.
void addStretch(Table& table, Time origin) {
  const auto valuesOf = [&](const char* key) {
    const auto found = std::ranges::find(table.columns, key, &Column::key);
    return found != table.columns.end() ? found->value : nullptr;
  };
  if (!valuesOf("start_ns")) return;
  table.stretch = [origin, start = valuesOf("start_ns"), duration = valuesOf("duration_ns")](std::size_t row) {
    const auto number = [](const Value& value) {
      const auto* known = std::get_if<std::int64_t>(&value);
      return known != nullptr ? std::clamp(*known, -kTimeLimit / 4, kTimeLimit / 4) : 0;
    };
    const Time begin = origin + number(start(row));
    return TimeRange{begin, begin + (duration ? std::max<Duration>(number(duration(row)), 0) : 0)};
  };
}

class Query {
 public:
  explicit Query(const Analysis& analysis) : analysis_(analysis) {
    sqlite3* database = nullptr;
    sqlite3_open_v2(":memory:", &database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
    database_.reset(database);
    for (auto& [name, make] : relationsOf(analysis)) serve(database, name, std::move(make));
    serve(database, "tables", schemaRelation);
    sqlite3_limit(database, SQLITE_LIMIT_LENGTH, kLongestText);
    sqlite3_limit(database, SQLITE_LIMIT_ATTACHED, 0);
    sqlite3_db_config(database, SQLITE_DBCONFIG_ENABLE_FTS3_TOKENIZER, 0, nullptr);
    sqlite3_set_authorizer(database, allowOnlyReading, nullptr);
    sqlite3_progress_handler(
        database, kStepsBetweenChecks,
        [](void* self) { return static_cast<Query*>(self)->analysis_.isAskedToStop() ? 1 : 0; }, this);
  }

  Table run(const std::string& sql) {
    const char* rest = sql.c_str();
    const SqliteStatement statement = prepare(rest);
    if (!statement) throw Error("the query is empty: try SELECT * FROM tables");
    while (*rest != '\0') {
      if (prepare(rest)) throw Error("there is more than one statement: give one at a time");
    }
    const int width = sqlite3_column_count(statement.get());
    if (width == 0 || sqlite3_stmt_readonly(statement.get()) == 0) check(SQLITE_AUTH);

    const auto cells = std::make_shared<Cells>();
    Table table{.trace = analysis_.sharedTrace(), .hasChosenColumns = true};
    for (; check(sqlite3_step(statement.get())) == SQLITE_ROW; ++table.rows) {
      if (static_cast<std::int64_t>(table.rows) * width >= kMostCells)
        throw Error("the result has over {} cells, which is the limit: add a LIMIT, or export to SQLite",
                    formatCount(kMostCells));
      for (int column = 0; column < width; ++column) cells->add(cellAt(statement.get(), column));
    }
    for (int column = 0; column < width; ++column) {
      std::string name = sqlite3_column_name(statement.get(), column);
      // A JSON object would lose one of two members of the same name.
      while (name.empty() || std::ranges::count(table.columns, name, &Column::key) > 0) name += '_';
      table.columns.push_back({name, name, unitOf(name, table.rows > 0 ? (*cells)[column] : Value()),
                               [=](std::size_t row) { return (*cells)[row * width + column]; }});
    }
    addStretch(table, analysis_.trace().span.begin);
    return table;
  }

 private:
  SqliteStatement prepare(const char*& sql) {
    sqlite3_stmt* statement = nullptr;
    check(sqlite3_prepare_v2(database_.get(), sql, -1, &statement, &sql));
    return {statement, sqlite3_finalize};
  }

  int check(int status) const {
    if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE) return status;
    analysis_.stopIfAsked();
    const std::string_view message = sqlite3_errmsg(database_.get());
    if (status == SQLITE_AUTH || message.ends_with("may not be modified"))
      throw Error("a query can only read the trace: use SELECT");
    throw Error("the query failed: {}{}", message,
                message.starts_with("no such") ? ". SELECT * FROM tables lists what there is" : "");
  }

  const Analysis& analysis_;
  SqliteHandle database_{nullptr, sqlite3_close};
};

}  // namespace

Table run(const Analysis& analysis, const std::string& sql) { return Query(analysis).run(sql); }

const std::vector<Outline>& schema() {
  static const std::vector<Outline> tables = [] {
    TraceBuilder nothing;
    nothing.beginSource("", "");
    const Analysis analysis(nothing.snapshot());
    std::vector<Outline> all;
    for (const auto& [name, make] : relationsOf(analysis)) {
      Outline& table = all.emplace_back(name);
      const std::string columns = absl::StrReplaceAll(make()->columns(), {{"\"", ""}});
      for (const std::string_view column : absl::StrSplit(columns, ", "))
        table.columns.emplace_back(column.substr(0, column.find(' ')));
    }
    return all;
  }();
  return tables;
}

}  // namespace kernlane::query
