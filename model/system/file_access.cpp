#include "model/system/file_access.h"

#include <sys/stat.h>
#include <unistd.h>

namespace kernlane {

void takeAccessOf(const std::filesystem::path& replaced, const std::filesystem::path& file) {
  struct stat old{};
  if (stat(replaced.c_str(), &old) != 0) return;
  // The rights of one group must not pass to another.
  const bool hasItsGroup = chown(file.c_str(), static_cast<uid_t>(-1), old.st_gid) == 0;
  chmod(file.c_str(), old.st_mode & (S_IRWXU | (hasItsGroup ? S_IRWXG : 0) | S_IRWXO));
}

void limitAccessTo(const std::filesystem::path& source, const std::filesystem::path& file) {
  struct stat theirs{};
  struct stat ours{};
  if (stat(source.c_str(), &theirs) != 0 || stat(file.c_str(), &ours) != 0 || !S_ISREG(theirs.st_mode)) return;
  const mode_t closed =
      ((theirs.st_mode & S_IRGRP) == 0 ? S_IRWXG : 0) | ((theirs.st_mode & S_IROTH) == 0 ? S_IRWXO : 0);
  if (S_ISREG(ours.st_mode) && (ours.st_mode & closed) != 0) chmod(file.c_str(), ours.st_mode & ~closed);
}

}  // namespace kernlane
