#include "model/paging/page_file.h"

#include <fcntl.h>
#include <unistd.h>
#include <xxhash.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

namespace kernlane::paging {
namespace {

[[noreturn]] void failToWrite(const std::string& why) {
  throw Error(
      "it is larger than the memory budget, and its index cannot be written in {}: {}. Make room there, name "
      "another folder in XDG_CACHE_HOME, or raise KERNLANE_MEMORY",
      cacheFolder().string(), why);
}

}  // namespace

std::filesystem::path cacheFolder() {
  const auto variable = [](const char* name) {
    return std::filesystem::path(std::getenv(name) != nullptr ? std::getenv(name) : "");
  };
  const std::filesystem::path caches = variable("XDG_CACHE_HOME");
  if (caches.empty() && variable("HOME").empty()) return {};
  return (caches.empty() ? variable("HOME") / ".cache" : caches) / "kernlane/indexes";
}

PageFile::PageFile(std::filesystem::path path)
    : descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC)), path_(std::move(path)) {
  if (isOpen()) size_ = lseek(descriptor_, 0, SEEK_END);
}

PageFile::~PageFile() {
  if (!isOpen()) return;
  if (mayBeKept_) unlink(path_.c_str());
  close(descriptor_);
}

void PageFile::create() {
  std::error_code error;
  std::filesystem::create_directories(cacheFolder(), error);
  std::string name = cacheFolder() / "part-XXXXXX";
  if (!error) descriptor_ = mkostemp(name.data(), O_CLOEXEC);
  if (!isOpen()) {  // a container may have no home to write in, and must still open its trace
    name = std::filesystem::temp_directory_path(error) / "kernlane-XXXXXX";
    descriptor_ = mkostemp(name.data(), O_CLOEXEC);
    mayBeKept_ = false;
  }
  if (!isOpen()) failToWrite(std::strerror(errno));
  mayBeKept_ ? void(path_ = name) : void(unlink(name.c_str()));
}

PageFile::Place PageFile::append(std::string_view bytes) {
  if (!isOpen()) create();
  const Place place{size_, bytes.size(), XXH3_64bits(bytes.data(), bytes.size())};
  while (!bytes.empty()) {
    const ssize_t written =
        TEMP_FAILURE_RETRY(pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(size_)));
    if (written <= 0) failToWrite(std::strerror(errno));
    bytes.remove_prefix(written);
    size_ += written;
  }
  return place;
}

void PageFile::giveUp() const {
  unlink(path_.c_str());
  throw Damaged();
}

std::string PageFile::read(Place place) const {
  std::string bytes(place.size, '\0');
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count = TEMP_FAILURE_RETRY(
        pread(descriptor_, &bytes[done], bytes.size() - done, static_cast<off_t>(place.offset + done)));
    if (count <= 0) giveUp();
    done += count;
  }
  if (XXH3_64bits(bytes.data(), bytes.size()) != place.checksum) giveUp();
  return bytes;
}

void PageFile::keep(Place root, const std::filesystem::path& path) {
  append({reinterpret_cast<const char*>(&root), sizeof root});
  // If the cache has been emptied meanwhile, the file still serves for as long as it is open.
  if (rename(path_.c_str(), path.c_str()) == 0) path_ = path;
  mayBeKept_ = false;
}

PageFile::Place PageFile::root() const {
  Place root;
  const auto at = static_cast<off_t>(size_ - sizeof root);
  if (size_ < sizeof root || pread(descriptor_, &root, sizeof root, at) != sizeof root || root.size > size_) giveUp();
  return root;
}

}  // namespace kernlane::paging
