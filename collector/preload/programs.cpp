// A program that is started without our variables goes unrecorded. Putting them back would change it, so we only tell.

#include <unistd.h>

#include <algorithm>
#include <string_view>

#include "collector/preload/interpose.h"
#include "collector/wire/channel.h"

namespace kernlane::preload {
namespace {

constexpr int kOwnEnvironment = -1;

bool reachesRecorder(char** environment) {
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    if (std::string_view(*environment).starts_with(wire::kSocketVariable)) return true;
  }
  return false;
}

/// The parameters are the positions of the program's path and of its environment.
template <int Path, int Environment>
long start(const Call& call) {
  const char* text = call.at<const char*>(Path);
  if (text == nullptr || reachesRecorder(Environment == kOwnEnvironment ? environ : call.at<char**>(Environment)))
    return call.run();
  std::string_view path = text;
  // Callers try each folder of the PATH in turn. The system's own tools, which libraries run like this, use no GPU.
  const bool matters = path.find('/') == std::string_view::npos ||
                       (access(text, X_OK) == 0 && !path.starts_with("/sbin/") && !path.starts_with("/usr/sbin/"));
  path.remove_prefix(path.rfind('/') + 1);
  if (matters) wire::send(wire::Unreached(), path);
  return call.run();
}

}  // namespace

INTERPOSE(execv, (start<0, kOwnEnvironment>))
INTERPOSE(execvp, (start<0, kOwnEnvironment>))
INTERPOSE(execve, (start<0, 2>))
INTERPOSE(execvpe, (start<0, 2>))
INTERPOSE(posix_spawn, (start<1, 5>))
INTERPOSE(posix_spawnp, (start<1, 5>))

}  // namespace kernlane::preload
