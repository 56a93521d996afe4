#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

/// Other machines, through the system's own ssh: its keys, agents and jump hosts all apply.
namespace kernlane::ssh {

/// ssh's own status when it could not connect, or the connection broke.
constexpr int kConnectionFailed = 255;

/// The command that runs `script` in sh on `host`, with `arguments` as $1 and so on, each arriving unchanged.
/// Throws an Error for a host that could be taken for an option.
std::vector<std::string> command(const std::string& host, const std::string& script,
                                 const std::vector<std::string>& arguments = {});

/// Runs such a command, and returns its status. Throws an Error with ssh's own words if it cannot connect.
int run(const std::vector<std::string>& command, const std::function<void()>& whileWaiting,
        const std::filesystem::path& input = "/dev/null", const std::filesystem::path& output = "/dev/null");

/// Whether `name` has the form host:path, and is not a file here.
bool isRemote(const std::string& name);
/// Copies host:path into `folder`, and returns the copy.
std::filesystem::path fetch(const std::string& name, const std::filesystem::path& folder,
                            const std::function<void()>& whileWaiting);

}  // namespace kernlane::ssh
