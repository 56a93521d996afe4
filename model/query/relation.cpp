#include "model/query/relation.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sqlite3.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "model/records/names.h"
#include "model/trace/progress.h"

namespace kernlane::query {
namespace {

using Test = Request::Test;

/// A condition is taken to leave this share of the rows, which makes SQLite prefer plans that hand it more.
constexpr double kShareLeft = 0.01;

struct VirtualTable : sqlite3_vtab {
  std::unique_ptr<Relation> relation;
  std::vector<Request> plans;  ///< Without their values.
};

struct Cursor : sqlite3_vtab_cursor {
  std::unique_ptr<Rows> rows;
  bool isAtEnd = true;
};

/// No exception may pass through SQLite.
template <class Work>
int guarded(char** message, Work work) {
  try {
    work();
    return SQLITE_OK;
  } catch (const Cancelled&) {
    return SQLITE_INTERRUPT;
  } catch (const std::exception& error) {
    *message = sqlite3_mprintf("%s", error.what());
    return SQLITE_ERROR;
  }
}

int connect(sqlite3* database, void* make, int /*count*/, const char* const* /*words*/, sqlite3_vtab** made,
            char** message) {
  return guarded(message, [&] {
    auto table = std::make_unique<VirtualTable>();
    table->relation = (*static_cast<MakeRelation*>(make))();
    if (sqlite3_declare_vtab(database, fmt::format("CREATE TABLE x ({})", table->relation->columns()).c_str()) !=
        SQLITE_OK)
      throw std::runtime_error(sqlite3_errmsg(database));
    *made = table.release();
  });
}

std::optional<Test> testOf(unsigned char operation) {
  switch (operation) {
    case SQLITE_INDEX_CONSTRAINT_EQ: return Test::Equals;
    case SQLITE_INDEX_CONSTRAINT_GT:
    case SQLITE_INDEX_CONSTRAINT_GE: return Test::AtLeast;
    case SQLITE_INDEX_CONSTRAINT_LT:
    case SQLITE_INDEX_CONSTRAINT_LE: return Test::AtMost;
    default: return std::nullopt;
  }
}

int plan(sqlite3_vtab* base, sqlite3_index_info* info) {
  auto& table = static_cast<VirtualTable&>(*base);
  return guarded(&base->zErrMsg, [&] {
    Request request;
    double rows = table.relation->rowCount();
    bool hasList = false;
    for (int i = 0; i < info->nConstraint; ++i) {
      const auto& constraint = info->aConstraint[i];
      const std::optional<Test> test = testOf(constraint.op);
      if (constraint.usable == 0 || !test || !table.relation->canSkipBy(constraint.iColumn) ||
          sqlite3_stricmp(sqlite3_vtab_collation(info, i), "BINARY") != 0)
        continue;
      request.conditions.push_back({constraint.iColumn, *test});
      info->aConstraintUsage[i].argvIndex = static_cast<int>(request.conditions.size());
      hasList |= sqlite3_vtab_in(info, i, -1) != 0;
      rows *= kShareLeft;
    }
    // Rows that need only be together, in any order, spare SQLite its sorting. For IN, it reads once for each value.
    const std::span terms(info->aOrderBy, info->nOrderBy);
    const int grouping = sqlite3_vtab_distinct(info);
    if ((grouping == 1 || grouping == 2) && !hasList &&
        std::ranges::all_of(terms, [&](const auto& term) { return table.relation->canGroupBy(term.iColumn); })) {
      for (const auto& term : terms) request.groups.push_back(term.iColumn);
      info->orderByConsumed = 1;
    }
    info->estimatedCost = rows + 1;
    info->estimatedRows = static_cast<sqlite3_int64>(rows) + 1;
    info->idxNum = static_cast<int>(table.plans.size());
    table.plans.push_back(std::move(request));
  });
}

int advance(sqlite3_vtab_cursor* base) {
  auto& cursor = static_cast<Cursor&>(*base);
  return guarded(&base->pVtab->zErrMsg, [&] { cursor.isAtEnd = !cursor.rows->next(); });
}

int begin(sqlite3_vtab_cursor* base, int number, const char* /*text*/, int count, sqlite3_value** values) {
  const auto& table = static_cast<VirtualTable&>(*base->pVtab);
  const int status = guarded(&base->pVtab->zErrMsg, [&] {
    Request request = table.plans[number];
    for (int i = 0; i < count; ++i) {
      Value& value = request.conditions[i].value;
      if (sqlite3_value_type(values[i]) == SQLITE_INTEGER) value = std::int64_t{sqlite3_value_int64(values[i])};
      if (sqlite3_value_type(values[i]) == SQLITE_FLOAT && std::abs(sqlite3_value_double(values[i])) < 1e18) {
        const double real = sqlite3_value_double(values[i]);
        value =
            static_cast<std::int64_t>(request.conditions[i].test == Test::AtMost ? std::ceil(real) : std::floor(real));
      }
      if (sqlite3_value_type(values[i]) == SQLITE_TEXT) {
        const auto* text = reinterpret_cast<const char*>(sqlite3_value_text(values[i]));
        value = std::string(text, sqlite3_value_bytes(values[i]));
      }
    }
    static_cast<Cursor&>(*base).rows = table.relation->read(request);
  });
  return status == SQLITE_OK ? advance(base) : status;
}

const sqlite3_module kModule{
    .xConnect = connect,
    .xBestIndex = plan,
    .xDisconnect = [](sqlite3_vtab* table) { return delete static_cast<VirtualTable*>(table), SQLITE_OK; },
    .xOpen = [](sqlite3_vtab* table,
                sqlite3_vtab_cursor** made) { return guarded(&table->zErrMsg, [&] { *made = new Cursor(); }); },
    .xClose = [](sqlite3_vtab_cursor* cursor) { return delete static_cast<Cursor*>(cursor), SQLITE_OK; },
    .xFilter = begin,
    .xNext = advance,
    .xEof = [](sqlite3_vtab_cursor* cursor) { return static_cast<Cursor*>(cursor)->isAtEnd ? 1 : 0; },
    .xColumn =
        [](sqlite3_vtab_cursor* cursor, sqlite3_context* to, int column) {
          return guarded(&cursor->pVtab->zErrMsg, [&] { static_cast<Cursor*>(cursor)->rows->give(column, to); });
        },
    .xRowid = [](sqlite3_vtab_cursor* cursor,
                 sqlite3_int64* id) { return *id = static_cast<Cursor*>(cursor)->rows->id(), SQLITE_OK; },
};

class TableRows : public Rows {
 public:
  TableRows(const Table& table, IndexRange rows) : table_(table), next_(rows.first), last_(rows.last) {}

  bool next() override { return next_++ < last_; }
  std::int64_t id() const override { return static_cast<std::int64_t>(next_); }
  void give(int column, sqlite3_context* to) const override {
    const Value value = table_.columns[column].value(next_ - 1);
    if (const auto* number = std::get_if<std::int64_t>(&value)) return sqlite3_result_int64(to, *number);
    if (const auto* real = std::get_if<double>(&value)) return sqlite3_result_double(to, *real);
    if (const auto* flag = std::get_if<bool>(&value)) return sqlite3_result_int(to, *flag ? 1 : 0);
    if (std::holds_alternative<std::monostate>(value)) return sqlite3_result_null(to);
    const std::string text = validUtf8(plainText(value));
    sqlite3_result_text64(to, text.data(), text.size(), SQLITE_TRANSIENT, SQLITE_UTF8);
  }

 private:
  const Table& table_;
  std::size_t next_;
  std::size_t last_;
};

class TableRelation : public Relation {
 public:
  explicit TableRelation(Table table) : table_(std::move(table)) {}

  std::string columns() const override {
    const auto declare = [](const Column& column) { return fmt::format(R"("{}")", column.key); };
    return fmt::to_string(fmt::join(table_.columns | std::views::transform(declare), ", "));
  }
  double rowCount() const override { return static_cast<double>(table_.rows); }
  bool canSkipBy(int column) const override { return column == 0 && table_.columns.front().key == "id"; }

  std::unique_ptr<Rows> read(const Request& request) const override {
    IndexRange rows{0, table_.rows};
    for (const auto& [column, test, value] : request.conditions) {
      if (test != Test::Equals || !std::holds_alternative<std::int64_t>(value)) continue;
      const auto all = std::views::iota(std::size_t{0}, table_.rows);
      const auto idOf = [&](std::size_t row) { return std::get<std::int64_t>(table_.columns.front().value(row)); };
      rows.first = std::ranges::lower_bound(all, std::get<std::int64_t>(value), {}, idOf) - all.begin();
      rows.last = std::min(rows.first + 1, table_.rows);
    }
    return std::make_unique<TableRows>(table_, rows);
  }

 private:
  Table table_;
};

}  // namespace

void serve(sqlite3* database, const std::string& name, MakeRelation make) {
  sqlite3_create_module_v2(database, name.c_str(), &kModule, new MakeRelation(std::move(make)),
                           [](void* made) { delete static_cast<MakeRelation*>(made); });
}

std::unique_ptr<Relation> relationOf(Table table) { return std::make_unique<TableRelation>(std::move(table)); }

}  // namespace kernlane::query
