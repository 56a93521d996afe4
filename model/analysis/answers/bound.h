#pragma once

#include "model/analysis/answers/path_account.h"

namespace kernlane {

/// What sets the length of a run.
enum class Bound : std::uint8_t { Gpu, Copy, Communication, Launch, Cpu, Waiting, Unknown, Hang };

constexpr bool isOnGpu(Bound bound) { return isOneOf(bound, {Bound::Gpu, Bound::Copy, Bound::Communication}); }

/// The word that reports use.
const char* nameOf(Bound bound);

/// What a part of the critical path counts towards. Nothing for the profiler's own time.
std::optional<Bound> boundOf(const PathAccount::Entry& entry);

/// Whether a call is among those that a framework makes for each operator, and that a graph's replay would not.
constexpr bool isPartOfLaunching(Role role) {
  using enum Role;
  return isOneOf(role, {OtherCall, Launch, Memset, AsyncCopy, Query, EventRecord, StreamWaitEvent});
}

}  // namespace kernlane
