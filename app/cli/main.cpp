#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <csignal>
#include <iostream>

#include "app/cli/commands.h"
#include "model/system/temporary_folder.h"

namespace {

using namespace kernlane::cli;

int run(int argc, char** argv) {
  CLI::App app("Kernlane, a timeline profiler for CUDA programs.", "kernlane");
  app.set_version_flag("--version", "Kernlane " KERNLANE_VERSION);
  app.require_subcommand(0, 1);
  for (const auto add : {addRecord, addAnalyse, addControl, addReport, addQuery, addExport, addDiff, addWhatIf,
                         addNvprof, addOccupancy, addDoctor, addView})
    add(app);
  try {
    std::vector<std::string> reversed(std::reverse_iterator(argv + argc), std::reverse_iterator(argv + 1));
    if (std::filesystem::path(argv[0]).filename() == "nvprof") reversed.emplace_back("nvprof");
    app.parse(reversed);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadUsage;
  }
  if (!app.get_subcommands().empty()) return 0;
  std::cerr << app.help();
  return kBadUsage;
}

}  // namespace

int main(int argc, char** argv) {
  kernlane::TemporaryFolder::removeAllOnSignals();
  try {
    const int status = run(argc, argv);
    if (std::cout.flush()) return status;
    say("the output could not be written");
  } catch (const Exit& exit) {
    if (exit.byCtrlC) {
      std::cout.flush();
      std::signal(SIGINT, SIG_DFL);
      std::raise(SIGINT);
    }
    return exit.status;
  } catch (const std::bad_alloc&) {
    say("there is not enough memory for this trace");
  } catch (const std::exception& error) {
    say(error.what());
  }
  return kBadInput;
}
