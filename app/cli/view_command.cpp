#include <unistd.h>

#include "app/cli/commands.h"
#include "model/records/error.h"

namespace kernlane::cli {

void addView(CLI::App& app) {
  CLI::App& command = *app.add_subcommand("view", "Open the window on traces");
  command.prefix_command();
  command.callback([&command] {
    std::string window = programFolder() / "kernlane-gui";
    std::vector<std::string> words = command.remaining();
    std::vector<char*> arguments{window.data()};
    for (std::string& word : words) arguments.push_back(word.data());
    arguments.push_back(nullptr);
    execv(window.c_str(), arguments.data());
    throw Error(
        "this installation has no window: copy the trace to a machine with the desktop bundle, or use 'kernlane "
        "report'");
  });
}

}  // namespace kernlane::cli
