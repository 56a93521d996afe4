#include <unistd.h>

#include "app/cli/commands.h"
#include "model/records/error.h"
#include "model/system/subprocess.h"

namespace kernlane::cli {

void addView(CLI::App& app) {
  CLI::App& command = *app.add_subcommand("view", "Open the window on traces");
  command.prefix_command();
  command.callback([&command] {
    std::vector<std::string> words = command.remaining();
    words.insert(words.begin(), programFolder() / "kernlane-gui");
    execv(words.front().c_str(), argumentVector(words).data());
    throw Error(
        "this installation has no window: copy the trace to a machine with the desktop bundle, or use 'kernlane "
        "report'");
  });
}

}  // namespace kernlane::cli
