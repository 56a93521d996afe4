#include "model/system/temporary_folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <random>

namespace kernlane {
namespace {

/// A command has one or two at a time, and the window one for each job.
constinit std::atomic<const char*> existing[32]{};
constinit pid_t owner = 0;

/// Unlike remove_all, it is safe in a signal handler.
void removeTree(int parent, const char* name) {
  if (unlinkat(parent, name, 0) == 0) return;
  const int folder = openat(parent, name, O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  if (folder < 0) return;
  alignas(dirent64) char entries[4096];
  for (long size = 0; (size = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0;) {
    for (long at = 0; at < size; at += reinterpret_cast<const dirent64*>(entries + at)->d_reclen) {
      const char* entry = entries + at + offsetof(dirent64, d_name);
      if (std::string_view(entry) != "." && std::string_view(entry) != "..") removeTree(folder, entry);
    }
  }
  close(folder);
  unlinkat(parent, name, AT_REMOVEDIR);
}

void removeAllAndDie(int signal) {
  for (std::atomic<const char*>& listing : existing) {
    if (const char* path = listing; path != nullptr && getpid() == owner) removeTree(AT_FDCWD, path);
  }
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

TemporaryFolder::TemporaryFolder(const std::filesystem::path& parent) {
  do {
    path_ = parent / (".kernlane-" + std::to_string(std::random_device()()));
  } while (!std::filesystem::create_directory(path_));
  for (std::atomic<const char*>& listing : existing) {
    if (const char* none = nullptr; listing_ == nullptr && listing.compare_exchange_strong(none, path_.c_str()))
      listing_ = &listing;
  }
  std::error_code unsupported;
  std::filesystem::permissions(path_, std::filesystem::perms::owner_all, unsupported);
}

TemporaryFolder::~TemporaryFolder() {
  const int failure = errno;  // which may be why we are leaving
  removeTree(AT_FDCWD, path_.c_str());
  if (listing_ != nullptr) *listing_ = nullptr;
  errno = failure;
}

void TemporaryFolder::removeAllOnSignals() {
  owner = getpid();
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGXFSZ}) {
    if (std::signal(signal, removeAllAndDie) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

}  // namespace kernlane
