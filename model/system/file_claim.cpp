#include "model/system/file_claim.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

namespace kernlane {

bool claimForRecording(int descriptor) {
  if (struct stat status{}; fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode)) return true;
  const flock whole{.l_type = F_WRLCK};
  return fcntl(descriptor, F_OFD_SETLK, &whole) == 0 || (errno != EAGAIN && errno != EACCES);
}

bool isBeingRecorded(const std::filesystem::path& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) return false;
  flock whole{.l_type = F_RDLCK};
  const bool isHeld = fcntl(file, F_OFD_GETLK, &whole) == 0 && whole.l_type != F_UNLCK;
  close(file);
  return isHeld;
}

}  // namespace kernlane
