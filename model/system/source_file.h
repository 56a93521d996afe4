#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace kernlane {

struct SourceFile {
  /// Larger files are generated, and nobody reads them line by line.
  static constexpr std::uintmax_t kLargest = 4 << 20;

  std::string text;
  std::uint64_t fingerprint = 0;
};

/// Nothing unless it is a plain file that can be read.
std::optional<SourceFile> readSourceFile(const std::filesystem::path& path);

/// Looks at `path`, and then for ever shorter endings of it within `folder`. One with the fingerprint goes first.
std::optional<SourceFile> findSourceFile(const std::filesystem::path& path, const std::filesystem::path& folder,
                                         std::optional<std::uint64_t> fingerprint);

}  // namespace kernlane
