#pragma once

#include <atomic>
#include <filesystem>

namespace kernlane {

/// A new private folder, removed with all that it holds.
class TemporaryFolder {
 public:
  explicit TemporaryFolder(const std::filesystem::path& parent = std::filesystem::temp_directory_path());
  TemporaryFolder(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::filesystem::path& path() const { return path_; }

  /// From now on, also when a signal such as Ctrl+C ends this process.
  static void removeAllOnSignals();

 private:
  std::filesystem::path path_;
  std::atomic<const char*>* listing_ = nullptr;
};

}  // namespace kernlane
