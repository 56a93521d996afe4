#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "collector/recorder/system/posix.h"

namespace kernlane::recorder {

/// The absolute path for `-o pattern`, which may be empty. A rank of a job gets its number unless the name has
/// %p or %q.
std::filesystem::path outputPath(std::string_view pattern, const std::string& program, int pid);

/// The file that a trace goes to. Opening it harms nothing: an old file is emptied only by the first write,
/// and a new one that is never written is removed.
class TraceFile {
 public:
  /// Throws an Error that says why the path cannot be used.
  TraceFile(std::filesystem::path path, bool overwrite);
  TraceFile(const TraceFile&) = delete;
  ~TraceFile();

  /// Never throws: a full disk must not harm the program, and later frames may fit again.
  void write(std::string_view bytes);
  void writeAt(std::uint64_t offset, std::string_view bytes);

  const std::filesystem::path& path() const { return path_; }
  int descriptor() const { return file_.get(); }
  /// Why a write failed; empty if none did.
  const std::string& failure() const { return failure_; }

 private:
  std::filesystem::path path_;
  FileDescriptor file_;
  bool created_ = false;
  bool written_ = false;
  std::string failure_;
};

}  // namespace kernlane::recorder
