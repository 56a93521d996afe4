#pragma once

#include <string_view>

#include "collector/in_process/base/system_calls.h"
#include "collector/shared/platform/glibc.h"
#include "collector/shared/wire/protocol.h"

/// The traced process's end. Each of our two libraries has its own copy of this state. It is never destroyed,
/// since calls can arrive from the program's last destructors, and it starts afresh in a forked child.
namespace kernlane::wire {

using glibc::currentTid;

/// Connects when it is first called. Null if there is no recorder.
Ring* sharedRing();

void sendBytes(Envelope envelope, std::string_view message, std::string_view text, std::string_view detail);

/// Takes no lock, leaves errno alone, and never fails: with no recorder it does nothing, and when the ring is full it
/// waits only for as long as the recorder shows signs of life.
template <class Message>
void sendAt(std::int64_t time, const Message& message, std::string_view text = {}, std::string_view detail = {}) {
  constexpr auto kType = static_cast<std::uint32_t>(AnyMessage(Message{}).index());
  sendBytes({.type = kType, .time = time}, {reinterpret_cast<const char*>(&message), sizeof message}, text, detail);
}

template <class Message>
void send(const Message& message, std::string_view text = {}, std::string_view detail = {}) {
  sendAt(now(), message, text, detail);
}

/// Unlike memcpy, it cannot be intercepted by a sanitizer, which would take the ring's reuse for a race.
inline void copyUnseen(void* to, const void* from, std::size_t size) {
  std::size_t at = 0;
  for (std::uint64_t word = 0; at + sizeof word <= size; at += sizeof word) {
    __builtin_memcpy(&word, static_cast<const char*>(from) + at, sizeof word);
    asm("" : "+r"(word));  // or the compiler makes the loop a call to memcpy
    __builtin_memcpy(static_cast<char*>(to) + at, &word, sizeof word);
  }
  for (; at < size; ++at) static_cast<volatile char*>(to)[at] = static_cast<const char*>(from)[at];
}

/// Makes and shares the segment for CUPTI's buffers. Null if there is no recorder.
/// A forked child gets private memory in its place, so it cannot spoil its parent's records.
Activity* shareActivity();

/// Null if there is no recorder.
Samples* shareSamples();

inline std::uint32_t siteEpoch() {
  const Ring* ring = sharedRing();
  return ring != nullptr ? ring->siteEpoch.load(std::memory_order_relaxed) : 0;
}

bool recorderIsAlive();

/// A new process waits for the recorder to tell it.
bool isToldToRecord();

/// Takes the first of the ring's `slots` that no thread has. If there is none, it counts that and returns null.
template <class Slot, std::size_t Count>
Slot* takeSlot(Ring& ring, Slot (&slots)[Count], std::atomic<std::uint32_t>& everUsed) {
  for (std::uint32_t i = 0; i < Count; ++i) {
    std::atomic<std::uint32_t>& owner = slots[i].tid;
    if (std::uint32_t nobody = 0; owner != 0 || !owner.compare_exchange_strong(nobody, currentTid())) continue;
    std::uint32_t used = everUsed;
    while (used <= i && !everUsed.compare_exchange_weak(used, i + 1)) {
    }
    return &slots[i];
  }
  ++ring.threadsWithoutSlot;
  return nullptr;
}

}  // namespace kernlane::wire
