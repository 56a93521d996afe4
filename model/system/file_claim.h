#pragma once

#include <filesystem>

/// A recorder holds a lock on its file, so that nothing of ours writes over it or takes its name.
namespace kernlane {

/// Lasts until the descriptor is closed. False only if another recorder has the file.
bool claimForRecording(int descriptor);

bool isBeingRecorded(const std::filesystem::path& path);

}  // namespace kernlane
