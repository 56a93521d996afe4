#include "collector/recorder/trace/ring_reader.h"

#include "collector/recorder/system/posix.h"

namespace kernlane::recorder {
namespace {

using wire::AnyMessage;
using wire::Envelope;

/// A writer that is waiting for room may go on after so much has been read.
constexpr std::size_t kFreedAtOnce = wire::kRingSize / 32;

template <std::size_t Type = 0>
bool unpack(const Envelope& envelope, std::string_view bytes, Received& received) {
  if constexpr (Type == std::variant_size_v<AnyMessage>) {
    return false;
  } else {
    if (envelope.type != Type) return unpack<Type + 1>(envelope, bytes, received);
    auto& message = received.message.emplace<Type>();
    if (bytes.size() < sizeof message + std::size_t{envelope.textSize} + envelope.detailSize) return false;
    bytes.copy(reinterpret_cast<char*>(&message), sizeof message);
    received.text = bytes.substr(sizeof message, envelope.textSize);
    received.detail = bytes.substr(sizeof message + envelope.textSize, envelope.detailSize);
    return true;
  }
}

void release(wire::Ring& ring, std::uint64_t from, std::uint64_t to) {
  const std::size_t size = std::min(to - from, wire::kRingSize);
  const std::size_t beforeWrap = std::min(size, wire::kRingSize - from % wire::kRingSize);
  std::memset(ring.bytes + from % wire::kRingSize, 0, beforeWrap);
  std::memset(ring.bytes, 0, size - beforeWrap);
  ring.read.store(to, std::memory_order_release);
  ring.recorderSeenAt = wire::now();
}

}  // namespace

std::size_t drain(wire::Ring& ring, bool isGone, Recording& recording,
                  const std::function<void(const Received&)>& visit) {
  const std::uint64_t begin = ring.read;
  const std::uint64_t end = ring.taken.load(std::memory_order_acquire);
  std::uint64_t released = begin;
  std::uint64_t position = begin;
  std::string bytes;
  bool isSound = end - begin <= wire::kRingSize && (begin | end) % 8 == 0;
  while (isSound && position != end) {
    const std::uint32_t word = ring.sizeAt(position).load(std::memory_order_acquire);
    const bool isComplete = (word & Envelope::kComplete) != 0;
    if (!isComplete && !isGone) break;
    if (word == 0) {  // its writer died before its first byte
      position += 8;
      continue;
    }
    const std::size_t size = word & ~Envelope::kComplete;
    isSound = size >= sizeof(Envelope) && size % 8 == 0 && size <= end - position;
    if (isSound && isComplete) {
      Envelope envelope;
      copyFromRing(ring.bytes, position, &envelope, sizeof envelope);
      bytes.resize(size - sizeof envelope);
      copyFromRing(ring.bytes, position + sizeof envelope, bytes.data(), bytes.size());
      Received received{.tid = envelope.tid, .time = envelope.time};
      isSound = isValidTime(envelope.time) && unpack(envelope, bytes, received);
      if (isSound) visit(received);
    }
    position += size;
    if (isSound && position - released >= kFreedAtOnce) release(ring, std::exchange(released, position), position);
  }
  if (!isSound) {
    recording.run.warn("The program overwrote the collector's memory, and some records are lost.");
    position = end;
  }
  // A message that is never completed must not leave the other writers waiting for ever.
  if (position == end || position != released) release(ring, released, position);
  recording.tally.dropped += static_cast<std::uint32_t>(ring.dropped.exchange(0));
  return isSound ? position - begin : 0;
}

}  // namespace kernlane::recorder
