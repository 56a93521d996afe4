#include "collector/recorder/decoding/buffer_reader.h"

#include <fmt/format.h>

#include <cstring>

#include "collector/recorder/decoding/record_sizes.h"

namespace kernlane::recorder {
namespace {

using wire::BufferState;

/// CUPTI sets this bit of a record's kind while it is still working on it. It is not documented.
constexpr std::uint32_t kInProgress = 1U << 31;
constexpr Duration kHeldBack = 400 * kMillisecond;

}  // namespace

BufferReader::BufferReader(Mapping<wire::Activity> activity, Recording& recording, RecordDecoder decoder)
    : activity_(std::move(activity)), recording_(recording), decoder_(std::move(decoder)) {}

std::uint32_t BufferReader::buffersInUse() const {
  return std::min<std::uint32_t>(activity_->buffersEverUsed, wire::kBufferCount);
}

std::vector<std::uint32_t> BufferReader::fullBuffers() const {
  std::vector<std::uint32_t> full;
  for (std::uint32_t i = 0, count = buffersInUse(); i < count; ++i) {
    if (activity_->states[i] == BufferState::Full) full.push_back(i);
  }
  return full;
}

std::optional<BufferReader::Record> BufferReader::recordAt(std::uint32_t buffer, std::size_t offset,
                                                           std::size_t limit) const {
  if (offset + sizeof(std::uint64_t) > limit) return std::nullopt;
  std::byte* bytes = activity_->buffers[buffer] + offset;
  const std::uint32_t word = std::atomic_ref(*reinterpret_cast<std::uint32_t*>(bytes)).load(std::memory_order_acquire);
  const std::uint32_t kind = word & ~kInProgress;
  if (kind == 0 || kind >= wire::kRecordKinds) return std::nullopt;
  std::size_t size = activity_->recordSizes[kind];
  if (size == 0) size = recordSize(kind, activity_->cuptiVersion);
  if (size == 0 || size % sizeof(std::uint64_t) != 0 || size > limit - offset) return std::nullopt;
  return Record{kind, kind == word, {bytes, size}};
}

void BufferReader::read(std::uint32_t buffer, std::size_t limit, Stage stage, Cursor& cursor,
                        RecordDecoder& decoder) const {
  const auto take = [&](const Record& record) {
    const bool trusted =
        record.finished && (stage == Stage::HandedOver || decoder.isSettled(record.kind, record.bytes));
    if (!trusted && stage == Stage::Filling) return false;
    decoder.decode(record.kind, record.bytes, trusted);
    return true;
  };
  std::erase_if(cursor.passedOver, [&](std::size_t offset) {
    const std::optional<Record> record = recordAt(buffer, offset, limit);
    return !record || take(*record);
  });
  while (const std::optional<Record> record = recordAt(buffer, cursor.recordsRead, limit)) {
    if (!take(*record)) cursor.passedOver.push_back(cursor.recordsRead);
    cursor.recordsRead += record->bytes.size();
  }
}

void BufferReader::checkVersion() {
  const std::uint32_t version = activity_->cuptiVersion;
  if (std::exchange(versionChecked_, version) == version || knowsRecordSizes(version)) return;
  recording_.run.warn(fmt::format(
      "This release does not know CUPTI's API version {}, so a kind of record can be read early, or salvaged after a "
      "sudden end, only once CUPTI has handed one over.",
      version));
}

void BufferReader::consume(const std::vector<std::uint32_t>& full) {
  checkVersion();
  for (const std::uint32_t buffer : full) {
    const std::size_t size = std::min<std::size_t>(activity_->validBytes[buffer], wire::kBufferSize);
    read(buffer, size, Stage::HandedOver, cursors_[buffer], decoder_);
    if (cursors_[buffer].recordsRead < size) {
      recording_.run.warn("Part of a CUPTI buffer could not be decoded, so some records are missing.");
    }
    std::memset(activity_->buffers[buffer], 0, size);
    cursors_[buffer] = {};
    activity_->states[buffer] = BufferState::Free;
  }
}

void BufferReader::watch(Time now) {
  const bool readEarly = now >= nextEarlyRead_;
  if (readEarly) nextEarlyRead_ = now + kHeldBack / 4;
  for (std::uint32_t buffer = 0, count = buffersInUse(); buffer < count; ++buffer) {
    if (activity_->states[buffer] != BufferState::Filling) continue;
    Cursor& cursor = cursors_[buffer];
    if (cursor.firstSeen == kNoTime) cursor.firstSeen = now;
    while (const std::optional<Record> record = recordAt(buffer, cursor.namesRead, wire::kBufferSize)) {
      decoder_.learnName(record->kind, record->bytes);
      cursor.namesRead += record->bytes.size();
    }
    if (!readEarly || now - cursor.firstSeen <= kHeldBack) continue;
    const std::size_t firstBefore = cursor.passedOver.empty() ? SIZE_MAX : cursor.passedOver.front();
    read(buffer, wire::kBufferSize, Stage::Filling, cursor, decoder_);
    if (cursor.passedOver.empty() || cursor.passedOver.front() != firstBefore) cursor.firstPassedOverAt = now;
  }
}

void BufferReader::salvage(Time end, RecordDecoder& decoder) const {
  for (std::uint32_t buffer = 0, count = buffersInUse(); buffer < count; ++buffer) {
    if (activity_->states[buffer] == BufferState::Free) continue;
    Cursor cursor = cursors_.contains(buffer) ? cursors_.at(buffer) : Cursor();
    read(buffer, wire::kBufferSize, Stage::Abandoned, cursor, decoder);
  }
  decoder.finish(end);
}

void BufferReader::addUnfinished(Unfinished which) const {
  const auto isStuck = [&](const auto& entry) {
    return !entry.second.passedOver.empty() && which.includes(entry.second.firstPassedOverAt);
  };
  if (!which.isThorough && std::ranges::none_of(cursors_, isStuck)) return;
  RecordDecoder copy = decoder_;
  salvage(which.until, copy);
}

void BufferReader::finish(Time end) {
  std::int64_t salvaged = -recording_.tally.events;
  recording_.tally.recent = TimeRange::none();
  salvage(end, decoder_);
  salvaged += recording_.tally.events;
  if (salvaged == 0) return;
  recording_.run.properties["Salvaged records"] = std::to_string(salvaged);
  recording_.run.markLoss(recording_.tally.recent, "Salvaged");
}

}  // namespace kernlane::recorder
