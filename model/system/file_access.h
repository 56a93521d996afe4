#pragma once

#include <filesystem>

/// A file that we write must not open a trace to people who could not read it before.
namespace kernlane {

/// Gives `file` the mode and the group of the one that it is about to replace.
void takeAccessOf(const std::filesystem::path& replaced, const std::filesystem::path& file);

/// Closes `file` to the group and to others, as far as `source` is closed to them.
void limitAccessTo(const std::filesystem::path& source, const std::filesystem::path& file);

}  // namespace kernlane
