#include <CLI/ExtraValidators.hpp>
#include <iostream>
#include <sstream>

#include "app/cli/commands.h"
#include "model/records/error.h"

#if KERNLANE_COLLECTOR
#include "collector/recorder/session/control_socket.h"
#endif

namespace kernlane::cli {

#if KERNLANE_COLLECTOR
namespace {

struct ControlOptions {
  int pid = 0;
  std::string output;
  bool overwrite = false;
  FormatOption format;
};

struct Running {
  int recorder = 0;
  int program = 0;
  std::string state;
  std::string file;
};

Table runningRecordings() {
  std::vector<Running> rows;
  for (const int pid : control::findRecorders()) {
    try {
      std::istringstream answer(control::ask(pid, control::Verb::Ask));
      Running& row = rows.emplace_back(pid);
      std::getline((answer >> row.program >> row.state).ignore(), row.file, '\0');
    } catch (const Error&) {  // another user's, or it has just ended
      continue;
    }
  }
  return TableOf<Running>(nullptr, std::move(rows))
      .column("pid", "Recorder", Unit::Id, &Running::recorder)
      .column("program_pid", "Program", Unit::Id, &Running::program)
      .column("state", "State", Unit::Text, &Running::state)
      .column("file", "File", Unit::Text, &Running::file);
}

}  // namespace

void addControl(CLI::App& app) {
  using control::Verb;
  const auto options = std::make_shared<ControlOptions>();
  CLI::App& command = *app.add_subcommand("control", "Start, pause or save a recording that is running");
  command.require_subcommand(1);
  const auto addVerb = [&](const char* name, const char* help) {
    CLI::App* verb = command.add_subcommand(name, help);
    verb->add_option("pid", options->pid, "The recorder's or the program's")->required()->check(CLI::PositiveNumber);
    return verb;
  };
  addVerb("start", "Record from now on")->callback([options] { control::ask(options->pid, Verb::Start); });
  addVerb("stop", "Pause; the program runs on")->callback([options] { control::ask(options->pid, Verb::Stop); });
  CLI::App* save = addVerb("save", "Write a copy of the trace so far, and print its name");
  save->add_option("-o,--output", options->output, "By default, in a folder beside the trace")->type_name("FILE");
  save->add_flag("-f,--force", options->overwrite, "Replace the file if it exists");
  save->callback([options] {
    const std::string path = options->output.empty() ? "" : std::filesystem::absolute(options->output).string();
    std::cout << control::ask(options->pid, options->overwrite ? Verb::Replace : Verb::Save, path) << '\n';
  });
  CLI::App* list = command.add_subcommand("list", "Show this user's running recordings");
  options->format.addTo(*list);
  list->callback([options] { options->format.print(runningRecordings()); });
}
#else
void addControl(CLI::App& /*app*/) {}
#endif

}  // namespace kernlane::cli
