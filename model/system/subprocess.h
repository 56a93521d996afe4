#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace kernlane {

struct StandardFiles {
  std::filesystem::path input = "/dev/null";
  std::filesystem::path output = "/dev/null";
  std::filesystem::path errors = "/dev/null";
};

/// Runs a program from the PATH with no shell, and returns its exit status; nothing if it is not there.
/// `whileWaiting` is called often, and may throw to have the program killed.
std::optional<int> runQuietly(const std::vector<std::string>& command, const std::function<void()>& whileWaiting,
                              const StandardFiles& standard = {});

/// For exec. It points into `command`.
std::vector<char*> argumentVector(const std::vector<std::string>& command);

/// As a shell reports it: the program's own, or 128 plus its signal.
int exitStatusFor(int waitStatus);

/// Text that a POSIX shell reads as exactly these words.
std::string shellCommand(const std::vector<std::string>& words);

}  // namespace kernlane
