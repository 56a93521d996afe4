#include "model/import/input_file.h"

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "model/records/error.h"
#include "model/records/units.h"

namespace kernlane {
namespace {

/// From zlib's default up to where reading gains no more.
constexpr std::int64_t kSmallestBuffer = 8 << 10;
constexpr std::int64_t kLargestBuffer = 256 << 10;

}  // namespace

InputFile::InputFile(const std::filesystem::path& path) : file_(nullptr, gzclose) {
  std::error_code error;
  const auto status = std::filesystem::status(path, error);
  if (error) throw Error("{}", error.message());

  if (!std::filesystem::is_regular_file(status))
    throw Error("it is a pipe or a device: save the trace to a file first");
  file_.reset(gzopen(path.string().c_str(), "rb"));
  if (!file_) throw Error("{}", std::strerror(errno));
  size_ = static_cast<std::int64_t>(std::filesystem::file_size(path));
  gzbuffer(file_.get(), static_cast<unsigned>(std::clamp(size_, kSmallestBuffer, kLargestBuffer)));
}

std::size_t InputFile::read(std::span<char> buffer) {
  const int count = gzread(file_.get(), buffer.data(), static_cast<unsigned>(buffer.size()));
  if (count < 0) throw Error("its compressed data is damaged: copy the file again");
  return count;
}

std::string InputFile::read(std::size_t limit) {
  std::string bytes(limit, '\0');
  bytes.resize(read(std::span(bytes)));
  return bytes;
}

double InputFile::done() const { return shareOf(gzoffset(file_.get()), size_); }

}  // namespace kernlane
