#pragma once

#include <map>
#include <string>

#include "collector/recorder/job/record_options.h"
#include "collector/recorder/system/posix.h"

namespace kernlane::recorder {

/// The environment variables that load the collector into a program and its children. They add no library path.
class Injection {
 public:
  /// Throws an Error if the collector's library is missing.
  Injection(const RecordOptions& options, const std::string& socketName);

  void set(const char* variable, std::string value) { variables_[variable] = std::move(value); }
  const std::map<std::string, std::string>& variables() const { return variables_; }
  /// What --delay and --duration leave.
  TimeRange window() const { return window_; }

 private:
  void preload(const std::filesystem::path& folder);

  std::map<std::string, std::string> variables_;
  TimeRange window_ = TimeRange::all();
  FileDescriptor libraryFolder_;
};

}  // namespace kernlane::recorder
