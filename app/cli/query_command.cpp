#include <memory>

#include "app/cli/commands.h"
#include "model/query/query.h"

namespace kernlane::cli {
namespace {

struct QueryOptions {
  std::string sql;
  std::vector<std::string> files;
  ScopeOptions scope;
  FormatOption format;
};

void runQuery(const QueryOptions& options) {
  const TracePtr trace = openTraces(options.files);
  sayWarnings(*trace);
  options.format.print(query::run(Analysis(trace, options.scope.resolve(*trace)), options.sql));
}

}  // namespace

void addQuery(CLI::App& app) {
  const auto options = std::make_shared<QueryOptions>();
  CLI::App& command = *app.add_subcommand("query", "Run SQL on traces");
  command.add_option("sql", options->sql, "One SELECT. 'SELECT * FROM tables' lists the tables")
      ->required()
      ->type_name("SQL");
  command.add_option("files", options->files, "The traces")->required()->type_name("FILE");
  options->scope.addRangeTo(command);
  options->format.addTo(command);
  command.callback([options] { runQuery(*options); });
}

}  // namespace kernlane::cli
