#pragma once

#include <cstdint>
#include <filesystem>

namespace kernlane {

/// Writes about `events` events of a made-up training job: eight threads with nested ranges, sixteen streams,
/// bursts of launches, copies and waits. The same count always gives the same trace.
void writeSyntheticTrace(const std::filesystem::path& path, std::int64_t events);

}  // namespace kernlane
