#pragma once

#include <filesystem>
#include <string_view>

#include "model/trace/progress.h"
#include "model/trace/trace_builder.h"

namespace kernlane {

/// A file being read into a trace.
struct Import {
  std::filesystem::path path;
  TraceBuilder& builder;
  Progress progress;
  /// For a file that may still be growing: waits a while, and says whether to read on.
  std::function<bool(bool hasGrown)> awaitMore = [](bool) { return false; };
};

/// One file format. To add one, write a file that defines this, and list it in load_trace.cpp.
struct Importer {
  /// As `report info` prints it.
  const char* format;
  /// `head` is the file's first 64 KiB, unzipped if need be. Names and extensions are never trusted.
  bool (*recognises)(const std::filesystem::path& path, std::string_view head);
  /// Throws an Error whose message completes "cannot open FILE: ".
  void (*read)(const Import& import);
  /// For a format that other files in a job's folder have too: whether this one is a trace.
  bool (*holdsATrace)(const std::filesystem::path& path) = [](const std::filesystem::path&) { return true; };
};

}  // namespace kernlane
