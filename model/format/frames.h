#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <istream>
#include <optional>
#include <string>
#include <string_view>

#include "model/records/time.h"

/// The framing of a .klane file: a signature, then checksummed frames that each stand alone.
namespace kernlane::format {

constexpr std::string_view kSignature{"\x89KLANE\r\n", 8};
constexpr std::uint32_t kVersion = 1;
constexpr std::size_t kFileHeaderSize = 12;
constexpr std::size_t kMaxPayloadSize = std::size_t{256} << 20;

std::string fileHeader();

/// `span` covers the frame's events, which says what damage beside it has lost. A `number`, from 1, is for a file whose
/// frames lie in any order, with unused room between them.
std::string packFrame(std::string_view payload, TimeRange span, std::uint32_t number = 0);

struct PackedFrame {
  TimeRange span;
  std::uint32_t payloadSize = 0;
  std::string compressed;
  std::uint32_t number = 0;

  std::optional<std::string> unpack() const;
};

struct FrameHeader;

/// Yields the whole frames of a file in the order in which they were written, and steps over what is damaged.
class FrameScanner {
 public:
  /// Throws an Error for a file of a later major version.
  explicit FrameScanner(std::istream& file);

  /// Nothing at the end of the file. Calling again picks up what has been appended since.
  std::optional<PackedFrame> next();

  std::uint64_t position() const { return position_; }
  std::uint64_t damagedBytes() const { return damagedBytes_; }
  /// The bytes after the last whole frame, as of the last call to `next`.
  std::uint64_t trailingBytes() const { return trailingBytes_; }

 private:
  std::string readAt(std::uint64_t offset, std::size_t size);
  std::optional<std::uint64_t> findMarker(std::uint64_t from);
  void forEachHeader(const std::function<void(std::uint64_t offset, const FrameHeader&)>& visit);
  std::optional<PackedFrame> frameAt(std::uint64_t offset, const FrameHeader& header);
  void gatherNumbered();
  std::optional<PackedFrame> nextNumbered();

  std::istream& file_;
  std::uint64_t position_ = kFileHeaderSize;
  std::uint64_t damagedBytes_ = 0;
  std::uint64_t trailingBytes_ = 0;
  std::optional<std::deque<PackedFrame>> gathered_;
  std::uint32_t lastNumber_ = 0;
};

}  // namespace kernlane::format
