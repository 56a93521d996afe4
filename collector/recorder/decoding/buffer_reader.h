#pragma once

#include "collector/recorder/decoding/record_decoder.h"
#include "collector/recorder/system/posix.h"

namespace kernlane::recorder {

/// Walks the CUPTI buffers of one process, so that each record is decoded exactly once: when its buffer is handed
/// over; or earlier, if a long kernel holds the buffer back; or after the process has died.
class BufferReader {
 public:
  BufferReader(Mapping<wire::Activity> activity, Recording& recording, RecordDecoder decoder);

  /// The buffers that have been handed over. Ask before draining the messages, which hold those buffers' names.
  std::vector<std::uint32_t> fullBuffers() const;
  void consume(const std::vector<std::uint32_t>& full);
  /// Looks into the buffers that CUPTI still holds.
  void watch(Time now);
  /// Salvages those buffers. The process must not write to them any more.
  void finish(Time end);
  /// Writes what salvaging would yield just now, and changes nothing.
  void addUnfinished(Unfinished which) const;

  const RecordDecoder& decoder() const { return decoder_; }
  void requestFlush() { ++activity_->flushesRequested; }

 private:
  struct Cursor {
    Time firstSeen = kNoTime;
    std::size_t namesRead = 0;
    std::size_t recordsRead = 0;
    std::vector<std::size_t> passedOver;  ///< Offsets of unfinished records before `recordsRead`.
    Time firstPassedOverAt = 0;           ///< When the first of those became the first.
  };
  struct Record {
    std::uint32_t kind = 0;
    bool finished = false;
    std::span<const std::byte> bytes;
  };
  enum class Stage { Filling, HandedOver, Abandoned };

  void checkVersion();
  std::uint32_t buffersInUse() const;
  std::optional<Record> recordAt(std::uint32_t buffer, std::size_t offset, std::size_t limit) const;
  void read(std::uint32_t buffer, std::size_t limit, Stage stage, Cursor& cursor, RecordDecoder& decoder) const;
  void salvage(Time end, RecordDecoder& decoder) const;

  Mapping<wire::Activity> activity_;
  Recording& recording_;
  RecordDecoder decoder_;
  std::unordered_map<std::uint32_t, Cursor> cursors_;  ///< By buffer.
  Time nextEarlyRead_ = 0;
  std::uint32_t versionChecked_ = 0;
};

}  // namespace kernlane::recorder
