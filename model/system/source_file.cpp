#include "model/system/source_file.h"

#include <xxhash.h>

#include <fstream>
#include <functional>
#include <numeric>

namespace kernlane {

std::optional<SourceFile> readSourceFile(const std::filesystem::path& path) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error || size > SourceFile::kLargest) return std::nullopt;
  std::string text(size, '\0');
  if (!std::ifstream(path, std::ios::binary).read(text.data(), std::ssize(text))) return std::nullopt;
  const std::uint64_t fingerprint = XXH3_64bits(text.data(), text.size());
  return SourceFile{std::move(text), fingerprint};
}

std::optional<SourceFile> findSourceFile(const std::filesystem::path& path, const std::filesystem::path& folder,
                                         std::optional<std::uint64_t> fingerprint) {
  std::optional<SourceFile> best = readSourceFile(path);
  const std::filesystem::path parts = path.relative_path();
  for (auto first = parts.begin(); first != parts.end() && !folder.empty(); ++first) {
    if (best && best->fingerprint == fingerprint.value_or(best->fingerprint)) break;
    std::optional<SourceFile> file = readSourceFile(std::accumulate(first, parts.end(), folder, std::divides()));
    if (file && (!best || file->fingerprint == fingerprint)) best = std::move(file);
  }
  return best;
}

}  // namespace kernlane
