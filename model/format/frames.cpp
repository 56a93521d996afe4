#include "model/format/frames.h"

#include <xxhash.h>
#include <zstd.h>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstring>

#include "model/records/error.h"

namespace kernlane::format {

static_assert(std::endian::native == std::endian::little, "headers are copied to and from the file as they are");

struct FrameHeader {
  char marker[4];
  std::uint32_t compressedSize;
  std::uint32_t payloadSize;
  std::uint32_t payloadChecksum;
  Time begin;
  Time end;
  std::uint32_t number;
  std::uint32_t headerChecksum;
};
static_assert(sizeof(FrameHeader) == 40);

namespace {

constexpr std::string_view kMarker = "KLFR";

std::uint32_t checksum(const void* bytes, std::size_t size) {
  return static_cast<std::uint32_t>(XXH3_64bits(bytes, size));
}

std::uint32_t checksumOf(const FrameHeader& header) { return checksum(&header, offsetof(FrameHeader, headerChecksum)); }

std::optional<FrameHeader> parseHeader(const std::string& bytes) {
  FrameHeader header{};
  if (bytes.size() != sizeof header || !bytes.starts_with(kMarker)) return std::nullopt;
  std::memcpy(&header, bytes.data(), sizeof header);
  if (header.headerChecksum != checksumOf(header) || header.payloadSize > kMaxPayloadSize ||
      header.compressedSize > ZSTD_compressBound(header.payloadSize)) {
    return std::nullopt;
  }
  return header;
}

}  // namespace

std::string fileHeader() {
  return std::string(kSignature).append(reinterpret_cast<const char*>(&kVersion), sizeof kVersion);
}

std::string packFrame(std::string_view payload, TimeRange span, std::uint32_t number) {
  if (payload.size() > kMaxPayloadSize) throw Error("a frame would be over {} MiB", kMaxPayloadSize >> 20);
  std::string frame(sizeof(FrameHeader) + ZSTD_compressBound(payload.size()), '\0');
  char* body = frame.data() + sizeof(FrameHeader);
  const std::size_t size = ZSTD_compress(body, frame.size() - sizeof(FrameHeader), payload.data(), payload.size(), 1);
  if (ZSTD_isError(size) != 0) throw Error("cannot compress a frame: {}", ZSTD_getErrorName(size));

  FrameHeader header{.compressedSize = static_cast<std::uint32_t>(size),
                     .payloadSize = static_cast<std::uint32_t>(payload.size()),
                     .payloadChecksum = checksum(body, size),
                     .begin = span.begin,
                     .end = span.end,
                     .number = number};
  kMarker.copy(header.marker, kMarker.size());
  header.headerChecksum = checksumOf(header);
  std::memcpy(frame.data(), &header, sizeof header);
  frame.resize(sizeof header + size);
  return frame;
}

std::optional<std::string> PackedFrame::unpack() const {
  std::string payload(payloadSize, '\0');
  if (ZSTD_decompress(payload.data(), payload.size(), compressed.data(), compressed.size()) != payloadSize) {
    return std::nullopt;
  }
  return payload;
}

FrameScanner::FrameScanner(std::istream& file) : file_(file) {
  const std::string header = readAt(0, kFileHeaderSize);
  if (header.size() < kFileHeaderSize || !header.starts_with(kSignature)) return;
  std::uint32_t version = 0;
  std::memcpy(&version, header.data() + kSignature.size(), sizeof version);
  if (version > kVersion) {
    throw Error("it has format version {}, and this Kernlane reads up to {}: open it with a newer release", version,
                kVersion);
  }
}

std::string FrameScanner::readAt(std::uint64_t offset, std::size_t size) {
  std::string bytes(size, '\0');
  file_.clear();
  file_.seekg(static_cast<std::streamoff>(offset));
  file_.read(bytes.data(), static_cast<std::streamsize>(size));
  bytes.resize(file_.gcount());
  return bytes;
}

std::optional<std::uint64_t> FrameScanner::findMarker(std::uint64_t from) {
  constexpr std::size_t kWindow = 16 << 10;
  for (;; from += kWindow - kMarker.size()) {
    const std::string window = readAt(from, kWindow);
    if (const std::size_t at = window.find(kMarker); at != std::string::npos) return from + at;
    if (window.size() < kWindow) return std::nullopt;
  }
}

std::optional<PackedFrame> FrameScanner::frameAt(std::uint64_t offset, const FrameHeader& header) {
  std::string body = readAt(offset + sizeof header, header.compressedSize);
  if (body.size() != header.compressedSize || checksum(body.data(), body.size()) != header.payloadChecksum)
    return std::nullopt;
  return PackedFrame{{header.begin, header.end}, header.payloadSize, std::move(body), header.number};
}

void FrameScanner::forEachHeader(const std::function<void(std::uint64_t, const FrameHeader&)>& visit) {
  for (std::optional<std::uint64_t> at = kFileHeaderSize; at;) {
    const std::optional<FrameHeader> header = parseHeader(readAt(*at, sizeof(FrameHeader)));
    if (header) visit(*at, *header);
    at = header ? *at + sizeof(FrameHeader) + header->compressedSize : findMarker(*at + 1);
  }
}

/// The recorder may be adding and discarding frames all the while. Those that are no newer than the newest of an
/// earlier pass, and no older than the oldest of a later one, were in place throughout.
void FrameScanner::gatherNumbered() {
  std::uint32_t newest = 0;
  forEachHeader([&](std::uint64_t, const FrameHeader& header) { newest = std::max(newest, header.number); });
  std::deque<PackedFrame>& frames = gathered_.emplace();
  forEachHeader([&](std::uint64_t offset, const FrameHeader& header) {
    if (header.number <= lastNumber_ || header.number > newest) return;
    if (std::optional<PackedFrame> frame = frameAt(offset, header)) frames.push_back(std::move(*frame));
  });
  std::ranges::sort(frames, {}, &PackedFrame::number);
  if (lastNumber_ != 0) return;
  std::uint32_t oldest = newest;
  forEachHeader([&](std::uint64_t, const FrameHeader& header) { oldest = std::min(oldest, header.number); });
  while (!frames.empty() && frames.front().number < oldest) frames.pop_front();
}

std::optional<PackedFrame> FrameScanner::nextNumbered() {
  if (!gathered_) gatherNumbered();
  if (gathered_->empty()) {
    gathered_.reset();
    return std::nullopt;
  }
  PackedFrame frame = std::move(gathered_->front());
  gathered_->pop_front();
  const std::uint64_t size = sizeof(FrameHeader) + frame.compressed.size();
  if (lastNumber_ != 0 && frame.number > lastNumber_)
    damagedBytes_ += (frame.number - lastNumber_ - 1) * size;  // roughly
  lastNumber_ = frame.number;
  position_ += size;
  return frame;
}

std::optional<PackedFrame> FrameScanner::next() {
  if (lastNumber_ != 0) return nextNumbered();
  for (std::optional<std::uint64_t> at = position_; at; at = findMarker(*at + 1)) {
    const std::optional<FrameHeader> header = parseHeader(readAt(*at, sizeof(FrameHeader)));
    if (header && header->number != 0) return nextNumbered();
    std::optional<PackedFrame> frame = header ? frameAt(*at, *header) : std::nullopt;
    if (!frame) continue;
    damagedBytes_ += *at - position_;
    position_ = *at + sizeof(FrameHeader) + frame->compressed.size();
    return frame;
  }
  file_.clear();
  const auto size = static_cast<std::uint64_t>(std::max<std::streamoff>(file_.seekg(0, std::ios::end).tellg(), 0));
  trailingBytes_ = size > position_ ? size - position_ : 0;
  return std::nullopt;
}

}  // namespace kernlane::format
