#include "collector/recorder/job/inherited_streams.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <fmt/format.h>

#include "collector/recorder/system/procfs.h"

namespace kernlane::recorder {
namespace {

FileDescriptor reopen(int descriptor, int flags) {
  return FileDescriptor(open(fmt::format("/proc/self/fd/{}", descriptor).c_str(), flags | O_CLOEXEC));
}

}  // namespace

InheritedStreams::InheritedStreams() {
  const std::string output = procfs::targetOf(getpid(), STDOUT_FILENO);
  for (const int descriptor : procfs::descriptorsOf(getpid())) {
    struct stat status{};
    const std::string target = procfs::targetOf(getpid(), descriptor);
    const bool isStream = fstat(descriptor, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
    if (isStream && fcntl(descriptor, F_GETFD) == 0 && (descriptor != STDERR_FILENO || target == output))
      streams_.push_back({descriptor, target});
  }
}

bool InheritedStreams::findHolder(Stream& stream, const std::vector<int>& job) {
  for (const int pid : job) {
    // A process whose descriptors we may not see must be taken to hold it.
    if (access(fmt::format("/proc/{}/fd", pid).c_str(), R_OK) != 0 && errno != ENOENT) return true;
    for (const int descriptor : procfs::descriptorsOf(pid)) {
      stream.holder = {pid, descriptor};
      if (procfs::targetOf(pid, descriptor) == stream.target) return true;
    }
    // The driver can take a second to let a process die, and our own last words should still get out after that.
    if (const std::optional<procfs::Status> status = procfs::processStatus(pid); status && status->isExiting)
      return true;
  }
  return false;
}

void InheritedStreams::release(Stream& stream) {
  if ((fcntl(stream.descriptor, F_GETFL) & O_ACCMODE) == O_WRONLY) stream.handle = reopen(stream.descriptor, O_PATH);
  dup2(FileDescriptor(open("/dev/null", O_RDWR | O_CLOEXEC)).get(), stream.descriptor);
  stream.isReleased = true;
}

void InheritedStreams::releaseClosed(int programPid, const std::function<std::vector<int>()>& listJob) {
  for (Stream& stream : streams_) {
    if (stream.isReleased) continue;
    if (stream.holder.first == 0) stream.holder = {programPid, stream.descriptor};
    const bool isHeld =
        procfs::targetOf(stream.holder.first, stream.holder.second) == stream.target || findHolder(stream, listJob());
    // One look is not enough: many programs close their streams just before they end.
    if (std::exchange(stream.wasUnheld, !isHeld) && !isHeld) release(stream);
  }
}

void InheritedStreams::takeBack() {
  for (const Stream& stream : std::exchange(streams_, {})) {
    const FileDescriptor pipe = stream.handle ? reopen(stream.handle.get(), O_WRONLY | O_NONBLOCK) : FileDescriptor();
    pollfd state{pipe.get(), POLLOUT, 0};
    if (!pipe || poll(&state, 1, 0) < 0 || (state.revents & POLLERR) != 0) continue;
    fcntl(pipe.get(), F_SETFL, 0);
    dup2(pipe.get(), stream.descriptor);
  }
}

}  // namespace kernlane::recorder
