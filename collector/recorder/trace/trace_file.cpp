#include "collector/recorder/trace/trace_file.h"

#include <fcntl.h>

#include <cerrno>
#include <cstring>
#include <ctime>

#include "collector/shared/wire/rank.h"
#include "model/records/error.h"
#include "model/system/file_claim.h"
#include "model/system/name_patterns.h"

namespace kernlane::recorder {
namespace {

std::string defaultName(const std::string& program) {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  char stamp[32];
  std::strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S", localtime_r(&now, &local));
  return fmt::format("{}-{}.klane", std::filesystem::path(program).filename().string(), stamp);
}

bool variesByProcess(std::string_view pattern) {
  for (std::size_t at = pattern.find('%'); at != std::string_view::npos; at = pattern.find('%', at + 2)) {
    if (pattern.substr(at, 2) == "%p" || pattern.substr(at, 2) == "%q") return true;
  }
  return false;
}

}  // namespace

std::filesystem::path outputPath(std::string_view pattern, const std::string& program, int pid) {
  std::filesystem::path path = pattern.empty() ? defaultName(program) : expandPatterns(pattern, pid);
  if (const int rank = wire::rankFromEnvironment().rank; rank >= 0 && !variesByProcess(pattern)) {
    path.replace_filename(fmt::format("{}.rank{}{}", path.stem().string(), rank, path.extension().string()));
  }
  path = std::filesystem::absolute(path);
  // The default name is ours to choose, so a second run within one second need not be refused.
  const std::string stem = path.stem().string();
  for (int number = 2; pattern.empty() && std::filesystem::exists(path); ++number) {
    path.replace_filename(fmt::format("{}-{}.klane", stem, number));
  }
  return path;
}

TraceFile::TraceFile(std::filesystem::path path, bool overwrite)
    : path_(std::move(path)), file_(open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) {
  created_ = static_cast<bool>(file_);
  if (!file_ && errno == EEXIST) {
    if (!overwrite) throw Error("{} already exists: choose another name, or add -f to replace it", path_.string());
    file_ = FileDescriptor(open(path_.c_str(), O_WRONLY | O_CLOEXEC));
  }
  if (!file_) throw Error("the output {} is not writable: {}", path_.string(), std::strerror(errno));
  if (!claimForRecording(file_.get()))
    throw Error("{} is being recorded just now: choose another name", path_.string());
}

TraceFile::~TraceFile() {
  if (created_ && !written_) unlink(path_.c_str());
}

void TraceFile::write(std::string_view bytes) {
  if (!std::exchange(written_, true)) std::ignore = ftruncate(file_.get(), 0);  // a pipe has nothing to empty
  if (!writeAll(file_.get(), bytes)) failure_ = std::strerror(errno);
}

void TraceFile::writeAt(std::uint64_t offset, std::string_view bytes) {
  lseek(file_.get(), static_cast<off_t>(offset), SEEK_SET);
  write(bytes);
}

}  // namespace kernlane::recorder
