#pragma once

#include <filesystem>
#include <fstream>
#include <span>

#include "model/analysis/analysis.h"

namespace kernlane {

/// One file format. To add one, write its function in a file of its own, and list it in export_trace.cpp.
struct Exporter {
  const char* format;
  const char* extension;
  const char* title;
  /// Writes the events that the analysis's range shows. It may put more files beside `path`.
  void (*write)(const Analysis& analysis, const std::filesystem::path& path);
  /// Null unless the format can show what changed between two runs.
  void (*compare)(const Analysis& before, const Analysis& after, const std::filesystem::path& path) = nullptr;
};

std::span<const Exporter> allExporters();

/// By name or, if `format` is empty, by the extension of `path`. Throws an Error that lists the formats.
const Exporter& exporterFor(std::string_view format, const std::filesystem::path& path);

/// The result appears whole or not at all, and never takes the place of a file that the trace was read from.
/// With an `earlier` run it is their comparison, if the format has one.
void exportTrace(const Analysis& analysis, const Exporter& exporter, const std::filesystem::path& path, bool overwrite,
                 const Analysis* earlier = nullptr);

/// Throws when a write fails. Close it, so that the last write can.
std::ofstream createFile(const std::filesystem::path& path);

void writeKlane(const Analysis& analysis, const std::filesystem::path& path);
void writeChromeJson(const Analysis& analysis, const std::filesystem::path& path);
void writeSqlite(const Analysis& analysis, const std::filesystem::path& path);
void writeCallgrind(const Analysis& analysis, const std::filesystem::path& path);
void writeFolded(const Analysis& analysis, const std::filesystem::path& path);
void writeHtml(const Analysis& analysis, const std::filesystem::path& path);
void writeHtmlComparison(const Analysis& before, const Analysis& after, const std::filesystem::path& path);
void writeOtf(const Analysis& analysis, const std::filesystem::path& path);

}  // namespace kernlane
