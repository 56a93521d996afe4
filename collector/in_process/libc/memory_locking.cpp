// mlockall would fill and lock our segments too. They can be gigabytes, and would count against the program's limit.

#include <sys/mman.h>
#include <sys/resource.h>

#include <utility>

#include "collector/in_process/base/system_calls.h"
#include "collector/in_process/libc/interpose.h"

namespace kernlane::preload {
namespace {

/// Calls `visit(address, size, isOurs)` for each of the process's mappings. Returns false if they cannot be listed.
template <class Visit>
bool forEachMapping(Visit visit) {
  const long file = wire::systemCall(SYS_openat, AT_FDCWD, "/proc/self/maps", O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  char block[1024];
  char line[128];  // The start of a line holds its addresses and, for our segments, the whole name.
  std::size_t length = 0;
  for (long size = 0; (size = wire::systemCall(SYS_read, file, block, sizeof block)) > 0;) {
    for (const char letter : std::string_view(block, size)) {
      if (letter != '\n') {
        if (length + 1 < sizeof line) line[length++] = letter;
        continue;
      }
      line[std::exchange(length, 0)] = '\0';
      char* dash = nullptr;
      const std::uintptr_t begin = std::strtoull(line, &dash, 16);
      visit(begin, std::strtoull(dash + 1, nullptr, 16) - begin,
            std::string_view(line).ends_with("/memfd:kernlane (deleted)"));
    }
  }
  wire::systemCall(SYS_close, file);
  return true;
}

long lockAllButOurs(const Call& call) {
  const int flags = call.at<int>(0);
  std::size_t programsSize = 0;
  if (!forEachMapping([&](std::uintptr_t, std::size_t size, bool isOurs) { programsSize += isOurs ? 0 : size; }))
    return call.run();

  // With MCL_ONFAULT the kernel makes all of its checks, but fills nothing.
  const long result = wire::systemCall(SYS_mlockall, flags | MCL_ONFAULT);
  rlimit limit{};
  wire::systemCall(SYS_getrlimit, RLIMIT_MEMLOCK, &limit);
  if (result != 0 && (result != -ENOMEM || programsSize > limit.rlim_cur)) return call.run();

  forEachMapping([&](std::uintptr_t address, std::size_t size, bool isOurs) {
    if (isOurs) {
      wire::systemCall(SYS_munlock, address, size);
    } else {
      wire::systemCall(SYS_mlock2, address, size, (flags & MCL_ONFAULT) != 0 ? MLOCK_ONFAULT : 0);
    }
  });
  if ((flags & MCL_FUTURE) != 0) wire::systemCall(SYS_mlockall, flags & ~MCL_CURRENT);
  return 0;
}

}  // namespace

INTERPOSE_IF((a & MCL_CURRENT) != 0, mlockall, lockAllButOurs)

}  // namespace kernlane::preload
