#pragma once

#include <string_view>

#include "collector/wire/protocol.h"

/// The traced process's end. Each of our two libraries has its own copy of this state. It is never destroyed,
/// since calls can arrive from the program's last destructors, and it starts afresh in a forked child.
namespace kernlane::wire {

/// Tells the recorder, when the first message connects to it, that this library sees thread starts and joins.
void declareJoinTracing();

/// Fills in the thread, and the time unless it is set. Never fails: with no recorder it does nothing, and when the
/// ring is full it waits only for as long as the recorder shows signs of life.
void send(Message message, std::string_view text = {}, std::string_view afterNul = {});

/// Makes and shares the segment for CUPTI's buffers. Null if there is no recorder.
/// A forked child gets private memory in its place, so it cannot spoil its parent's records.
Activity* shareActivity();

/// Null if there is no recorder.
Samples* shareSamples();

bool recorderIsAlive();

std::uint32_t currentTid();

}  // namespace kernlane::wire
