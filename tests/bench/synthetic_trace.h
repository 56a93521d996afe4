#pragma once

#include <cstdint>
#include <filesystem>

namespace kernlane {

/// Writes about `events` events of a made-up training job: eight threads with numbered steps, sixteen streams,
/// bursts of launches with stacks, copies, and waits for the GPU and for a loader. The same count always gives the same
/// trace.
void writeSyntheticTrace(const std::filesystem::path& path, std::int64_t events);

}  // namespace kernlane
