#include <iostream>

#include "app/cli/commands.h"
#include "model/analysis/answers/what_if.h"
#include "model/reports/estimate_columns.h"

namespace kernlane::cli {
namespace {

struct WhatIfOptions {
  std::string name;
  std::vector<std::string> files;
  double speedUp = 2;
  ScopeOptions scope;
  FormatOption format;
};

void runWhatIf(const WhatIfOptions& options) {
  const TracePtr trace = openTraces(options.files);
  sayWarnings(*trace);
  const Prediction prediction = predict(Analysis(trace, options.scope.resolve(*trace)), findNames(*trace, options.name),
                                        options.speedUp, options.name);
  if (options.format.isForPeople()) {
    std::cout << describe(prediction) << '\n';
    return;
  }
  TableOf<Prediction> table(nullptr, {prediction});
  table.column("before_ns", "", Unit::Duration, &Prediction::before)
      .column("after_ns", "", Unit::Duration, &Prediction::after);
  options.format.print(addEstimateColumns(table, &Prediction::saving));
}

}  // namespace

void addWhatIf(CLI::App& app) {
  const auto options = std::make_shared<WhatIfOptions>();
  CLI::App& command = *app.add_subcommand(
      "what-if", "Predict the run time with a kernel, call, range, wait or function faster or gone");
  command.add_option("name", options->name, "The kernel, call, range, wait or function")->required();
  command.add_option("files", options->files, "The traces")->required();
  CLI::Option* faster = command.add_option("--faster", options->speedUp, "How many times faster (default 2)")
                            ->check(numberBetween(0.01, 1e9));
  command.add_flag_callback(
             "--remove", [options] { options->speedUp = kRemoved; }, "Take it out altogether")
      ->excludes(faster);
  options->scope.addThreadTo(command);
  options->scope.addRangeTo(command);
  options->format.addTo(command);
  command.callback([options] { runWhatIf(*options); });
}

}  // namespace kernlane::cli
