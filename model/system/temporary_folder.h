#pragma once

#include <filesystem>
#include <random>

namespace kernlane {

/// A new private folder, removed with all that it holds.
class TemporaryFolder {
 public:
  explicit TemporaryFolder(const std::filesystem::path& parent = std::filesystem::temp_directory_path()) {
    do {
      path_ = parent / (".kernlane-" + std::to_string(std::random_device()()));
    } while (!std::filesystem::create_directory(path_));
    std::error_code unsupported;
    std::filesystem::permissions(path_, std::filesystem::perms::owner_all, unsupported);
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace kernlane
