#include "app/cli/commands.h"
#include "model/export/export_trace.h"
#include "model/records/error.h"

namespace kernlane::cli {
namespace {

struct ExportOptions {
  std::vector<std::string> files;
  std::string output;
  std::string format;
  bool overwrite = false;
  ScopeOptions scope;
};

const Exporter& chooseExporter(const ExportOptions& options) try {
  return exporterFor(options.format, options.output);
} catch (const Error& error) {
  throw CLI::ValidationError(error.what());
}

}  // namespace

void addExport(CLI::App& app) {
  const auto options = std::make_shared<ExportOptions>();
  CLI::App& command = *app.add_subcommand("export", "Write traces in another format");
  std::string formats = "By default, what the name's ending shows:";
  for (const Exporter& exporter : allExporters())
    formats += fmt::format(" {} ({})", exporter.format, exporter.extension);
  command.add_option("files", options->files, "The traces")->required();
  command.add_option("-o,--output", options->output, "The file to write")->required();
  command.add_option("--format", options->format, formats);
  command.add_flag("-f,--force", options->overwrite, "Replace the file if it exists");
  options->scope.addRangeTo(command);
  command.callback([options] {
    const Exporter& exporter = chooseExporter(*options);
    const TracePtr trace = openTraces(options->files);
    sayWarnings(*trace);
    exportTrace(Analysis(trace, options->scope.resolve(*trace)), exporter, options->output, options->overwrite);
  });
}

}  // namespace kernlane::cli
