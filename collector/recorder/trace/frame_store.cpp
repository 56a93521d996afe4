#include "collector/recorder/trace/frame_store.h"

#include <fcntl.h>

#include "model/format/frames.h"
#include "model/records/error.h"

namespace kernlane::recorder {
namespace {

/// The newest frame lacks what CUPTI and the rings still hold, so the oldest must make up for that.
constexpr Duration kLateness = 300 * kMillisecond;

}  // namespace

FrameStore::FrameStore(TraceFile& file, std::optional<Duration> keepLast) : file_(file), keepLast_(keepLast) {
  if (keepLast && !std::filesystem::is_regular_file(file.path()))
    throw Error("--keep-last needs a plain file, and {} is none", file.path().string());
}

void FrameStore::write(std::string_view bytes) {
  if (!keepLast_ || size_ == 0) {
    size_ += bytes.size();
    return file_.write(bytes);
  }
  frames_.push_back({takeRoom(bytes.size()), bytes.size(), clock_});
  file_.writeAt(frames_.back().offset, bytes);
  for (; !isCopying() && clock_ - frames_.front().writtenAt > *keepLast_ + kLateness; frames_.pop_front())
    discard(frames_.front());
}

/// The first that fits, so that the file shrinks again after a busy spell.
std::uint64_t FrameStore::takeRoom(std::uint64_t size) {
  const auto hole = std::ranges::find_if(holes_, [size](const auto& entry) { return entry.second >= size; });
  if (hole == holes_.end()) return std::exchange(size_, size_ + size);
  const auto [offset, room] = *hole;
  holes_.erase(hole);
  if (room > size) holes_[offset + size] = room - size;
  return offset;
}

void FrameStore::discard(Place place) {
  file_.writeAt(place.offset, "gone");  // over its marker
  if (const auto after = holes_.extract(place.offset + place.size)) place.size += after.mapped();
  if (const auto before = std::make_reverse_iterator(holes_.lower_bound(place.offset));
      before != holes_.rend() && before->first + before->second == place.offset) {
    place = {before->first, before->second + place.size};
    holes_.erase(place.offset);
  }
  if (place.offset + place.size == size_ && ftruncate(file_.descriptor(), static_cast<off_t>(place.offset)) == 0) {
    size_ = place.offset;
  } else {
    holes_[place.offset] = place.size;
  }
}

void FrameStore::startCopy(std::unique_ptr<TraceFile> copy, std::string tail) {
  std::deque<Place> places = frames_;
  places.push_front({0, keepLast_ ? format::kFileHeaderSize : size_});
  const std::string source = fmt::format("/proc/self/fd/{}", file_.descriptor());
  copying_ = std::async(std::launch::async, [source, places, copy = std::move(copy), tail = std::move(tail)]() mutable {
    const std::unique_ptr<TraceFile> closedAtTheEnd = std::move(copy);
    const FileDescriptor from(open(source.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    std::string block(1 << 20, '\0');
    for (Place rest : places) {
      for (ssize_t count = 0; rest.size > 0; rest = {rest.offset + count, rest.size - count}) {
        count = pread(from.get(), block.data(), std::min(block.size(), rest.size), static_cast<off_t>(rest.offset));
        if (count <= 0) return std::string("the recording's own file cannot be read back");
        closedAtTheEnd->write({block.data(), static_cast<std::size_t>(count)});
      }
    }
    closedAtTheEnd->write(tail);
    return closedAtTheEnd->failure();
  });
}

std::optional<std::string> FrameStore::finishCopy(bool waits) {
  if (!isCopying() || (!waits && copying_.wait_for(std::chrono::seconds(0)) != std::future_status::ready))
    return std::nullopt;
  return copying_.get();
}

}  // namespace kernlane::recorder
