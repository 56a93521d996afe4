// Sees programs being started. One that could not load this library, or not safely, is started without it. One whose
// environment has been cleared goes unrecorded, since putting our variables back would change it.

#include <unistd.h>

#include "collector/in_process/base/channel.h"
#include "collector/in_process/base/loaded_objects.h"
#include "collector/in_process/libc/interpose.h"

namespace kernlane::preload {
namespace {

constexpr std::string_view kPreloadEntry = "LD_PRELOAD=";

std::span<char* const> entriesOf(char* const* environment) {
  std::size_t count = 0;
  while (environment != nullptr && environment[count] != nullptr) ++count;
  return {environment, count};
}

char* const* findEntry(std::span<char* const> environment, std::string_view start) {
  const auto found =
      std::ranges::find_if(environment, [&](const char* entry) { return wire::startsWith(entry, start); });
  return found != environment.end() ? &*found : nullptr;
}

/// Callers try each folder of the PATH in turn. The system's own tools, which libraries run, use no GPU.
void reportMissed(wire::Miss reason, const char* path) {
  const bool isFile = std::string_view(path).find('/') != std::string_view::npos;
  if (isFile && (wire::systemCall(SYS_faccessat, AT_FDCWD, path, X_OK) != 0 || wire::startsWith(path, "/sbin/") ||
                 wire::startsWith(path, "/usr/sbin/")))
    return;
  wire::send(wire::Missed{reason, 0}, wire::fileNameOf(path));
}

/// Runs the call with a copy of its environment, in whose `preloads` entry this library is left out.
long runWithoutUs(Call call, std::size_t position, char* const* preloads) {
  std::string_view rest = *preloads + kPreloadEntry.size();
  auto* const entry = static_cast<char*>(__builtin_alloca(kPreloadEntry.size() + rest.size() + 2));
  char* end = std::ranges::copy(kPreloadEntry, entry).out;
  while (!rest.empty()) {
    std::string_view library = rest;
    library.remove_suffix(rest.size() - std::min(rest.find_first_of(": "), rest.size()));
    rest.remove_prefix(std::min(library.size() + 1, rest.size()));
    if (wire::fileNameOf(library) == wire::fileNameOf(ownPath())) continue;
    end = std::ranges::copy(library, end).out;
    *end++ = ':';
  }
  const bool isEmpty = end == entry + kPreloadEntry.size();
  end[-1] = '\0';

  const std::span<char* const> entries = entriesOf(call.at<char* const*>(position));
  auto** const copy = static_cast<char**>(__builtin_alloca((entries.size() + 1) * sizeof(char*)));
  char** next = copy;
  for (char* const& each : entries) {
    if (&each != preloads || !isEmpty) *next++ = &each == preloads ? entry : each;
  }
  *next = nullptr;
  call.arguments[position] = reinterpret_cast<long>(copy);
  return call.run();
}

/// The parameters are the positions of the program's path and of its environment.
template <std::size_t Path, std::size_t Environment>
long startProgram(const Call& call) {
  const char* path = call.at<const char*>(Path);
  if (path == nullptr) return call.run();
  const std::span<char* const> environment = entriesOf(call.at<char* const*>(Environment));
  char* const* preloads = findEntry(environment, kPreloadEntry);
  // A seccomp filter outlasts exec, and could kill the new program as we connect.
  if (wire::systemCallsAreBarred) return preloads != nullptr ? runWithoutUs(call, Environment, preloads) : call.run();
  if (findEntry(environment, wire::kSocketVariable) == nullptr) reportMissed(wire::Miss::ClearedEnvironment, path);
  // After chroot or setuid the loader may be unable to read us, and would complain on the program's stderr.
  if (preloads == nullptr || wire::systemCall(SYS_faccessat, AT_FDCWD, ownPath(), R_OK) == 0) return call.run();
  reportMissed(wire::Miss::UnreadableLibrary, path);
  return runWithoutUs(call, Environment, preloads);
}

/// `WithEnvironment` is the same function, but for taking an environment.
template <Name WithEnvironment>
long startInOwnEnvironment(Call call) {
  call.next = Next<WithEnvironment>::get();
  call.arguments[2] = reinterpret_cast<long>(environ);
  return startProgram<0, 2>(call);
}

}  // namespace

INTERPOSE_IF(true, execv, startInOwnEnvironment<"execve">)
INTERPOSE_IF(true, execvp, startInOwnEnvironment<"execvpe">)
INTERPOSE_IF(true, execve, (startProgram<0, 2>))
INTERPOSE_IF(true, execvpe, (startProgram<0, 2>))
INTERPOSE_IF(true, posix_spawn, (startProgram<1, 5>))
INTERPOSE_IF(true, posix_spawnp, (startProgram<1, 5>))

}  // namespace kernlane::preload
