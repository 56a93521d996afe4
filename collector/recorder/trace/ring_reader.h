#pragma once

#include <functional>

#include "collector/recorder/trace/recording.h"
#include "collector/shared/wire/protocol.h"

namespace kernlane::recorder {

struct Received {
  wire::AnyMessage message;
  std::uint32_t tid = 0;
  Time time = 0;
  std::string_view text;
  std::string_view detail;
};

/// Takes all that a ring holds, trusting none of it, and returns the number of bytes. It stops at a message that is
/// still being written, unless its writer `isGone`.
std::size_t drain(wire::Ring& ring, bool isGone, Recording& recording,
                  const std::function<void(const Received&)>& visit);

}  // namespace kernlane::recorder
