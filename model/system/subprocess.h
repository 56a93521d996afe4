#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace kernlane {

/// Runs a program from the PATH with no shell and no input, and returns its exit status; nothing if it is not there.
/// `whileWaiting` is called often, and may throw to have the program killed.
std::optional<int> runQuietly(const std::vector<std::string>& command, const std::function<void()>& whileWaiting,
                              const std::filesystem::path& output = "/dev/null",
                              const std::filesystem::path& errors = "/dev/null");

/// Text that a POSIX shell reads as exactly these words.
std::string shellCommand(const std::vector<std::string>& words);

}  // namespace kernlane
