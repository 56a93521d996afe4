#include "model/system/ssh.h"

#include <absl/strings/ascii.h>

#include <fstream>
#include <sstream>

#include "model/records/error.h"
#include "model/system/subprocess.h"
#include "model/system/temporary_folder.h"

namespace kernlane::ssh {

std::vector<std::string> command(const std::string& host, const std::string& script,
                                 const std::vector<std::string>& arguments) {
  const auto isAllowed = [](unsigned char c) {
    return absl::ascii_isalnum(c) || std::string_view("-_.@:%/").find(c) != std::string_view::npos;
  };
  if (host.empty() || host[0] == '-' || host.find("@-") != std::string::npos || !std::ranges::all_of(host, isAllowed)) {
    throw Error("'{}' is not a host: give its name as for ssh, and put options in ~/.ssh/config", host);
  }
  std::vector<std::string> words{"sh", "-c", script, "sh"};
  words.insert(words.end(), arguments.begin(), arguments.end());
  return {"ssh", "-T", "-o", "ServerAliveInterval=10", "-o", "RemoteCommand=none", "--", host, shellCommand(words)};
}

int run(const std::vector<std::string>& command, const std::function<void()>& whileWaiting,
        const std::filesystem::path& input, const std::filesystem::path& output) {
  const TemporaryFolder scratch;
  const std::optional<int> status = runQuietly(command, whileWaiting, {input, output, scratch.path() / "errors"});
  if (!status) throw Error("ssh is not on the PATH");
  if (status != kConnectionFailed) return *status;
  std::ostringstream errors;
  errors << std::ifstream(scratch.path() / "errors").rdbuf();
  throw Error("ssh failed: {}", absl::StripAsciiWhitespace(errors.view()));
}

bool isRemote(const std::string& name) {
  const std::size_t colon = name.find(':');
  if (std::error_code absent; colon == 0 || colon >= name.find('/') || std::filesystem::exists(name, absent))
    return false;
  // A colon between two pairs of digits is a time of day, as in run-12:30.klane. host12:./30.klane is not.
  const auto isDigitAt = [&](std::size_t at) { return at < name.size() && absl::ascii_isdigit(name[at]); };
  const bool isTime = isDigitAt(colon - 1) && isDigitAt(colon + 1) && isDigitAt(colon + 2) && !isDigitAt(colon + 3);
  return !isTime || name.find('/') != std::string::npos;
}

std::filesystem::path fetch(const std::string& name, const std::filesystem::path& folder,
                            const std::function<void()>& whileWaiting) {
  const std::size_t colon = name.find(':');
  const std::string path = name.substr(colon + (name.substr(colon).starts_with(":~/") ? 3 : 1));
  std::filesystem::path copy = folder / "fetched";
  if (run(command(name.substr(0, colon), R"(cat -- "$1")", {path}), whileWaiting, "/dev/null", copy) != 0) {
    throw Error("{} has no readable file {}", name.substr(0, colon), path);
  }
  return copy;
}

}  // namespace kernlane::ssh
