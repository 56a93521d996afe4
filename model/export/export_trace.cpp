#include "model/export/export_trace.h"

#include <fmt/ranges.h>

#include <cstring>

#include "model/records/error.h"
#include "model/system/file_access.h"
#include "model/system/file_claim.h"
#include "model/system/temporary_folder.h"

namespace kernlane {
namespace {

void checkReplaceable(const Trace& trace, const std::filesystem::path& path, bool overwrite) {
  if (!std::filesystem::exists(path)) return;
  for (const Source& source : trace.sources) {
    if (std::error_code gone; std::filesystem::equivalent(path, source.path, gone)) {
      throw Error("{} is the trace being exported: choose another name", path.string());
    }
  }
  if (!std::filesystem::is_regular_file(path))
    throw Error("{} is not a plain file: choose another name", path.string());
  if (isBeingRecorded(path)) throw Error("{} is being recorded just now: choose another name", path.string());
  if (!overwrite) throw Error("{} already exists: choose another name, or add -f to replace it", path.string());
}

}  // namespace

std::span<const Exporter> allExporters() {
  static constexpr Exporter kExporters[] = {
      {"klane", ".klane", "Kernlane trace", writeKlane},
      {"html", ".html", "Report to send, as a web page", writeHtml, writeHtmlComparison},
      {"chrome", ".json", "Chrome JSON, for Perfetto", writeChromeJson},
      {"sqlite", ".sqlite", "SQLite database", writeSqlite},
      {"otf", ".otf", "Open Trace Format", writeOtf},
      {"callgrind", ".callgrind", "CPU samples for KCachegrind", writeCallgrind},
      {"folded", ".folded", "CPU samples as folded stacks", writeFolded},
  };
  return kExporters;
}

const Exporter& exporterFor(std::string_view format, const std::filesystem::path& path) {
  for (const Exporter& exporter : allExporters()) {
    if (format.empty() ? path.extension() == exporter.extension : format == exporter.format) return exporter;
  }
  throw Error("{}: choose a --format from {}", format.empty() ? "the name's ending shows no format" : "unknown format",
              fmt::join(allExporters() | std::views::transform(&Exporter::format), ", "));
}

void exportTrace(const Analysis& analysis, const Exporter& exporter, const std::filesystem::path& path, bool overwrite,
                 const Analysis* earlier) try {
  if (earlier != nullptr) checkReplaceable(earlier->trace(), path, overwrite);
  checkReplaceable(analysis.trace(), path, overwrite);
  const std::filesystem::path folder = std::filesystem::absolute(path).parent_path();
  const TemporaryFolder staging(folder);
  const std::filesystem::path staged = staging.path() / path.filename();
  earlier != nullptr&& exporter.compare != nullptr ? exporter.compare(*earlier, analysis, staged)
                                                   : exporter.write(analysis, staged);
  const std::vector<std::filesystem::path> written(std::filesystem::directory_iterator(staging.path()), {});
  for (const std::filesystem::path& file : written)
    checkReplaceable(analysis.trace(), folder / file.filename(), overwrite);
  for (const std::filesystem::path& file : written) {
    const std::filesystem::path target = folder / file.filename();
    if (std::filesystem::exists(target)) {
      takeAccessOf(target, file);
    } else {
      for (const Source& source : analysis.trace().sources) limitAccessTo(source.path, file);
    }
    std::filesystem::rename(file, target);
  }
} catch (const std::ios::failure&) {
  throw Error("cannot write {}: {}", path.string(), std::strerror(errno));
} catch (const std::filesystem::filesystem_error& error) {
  throw Error("cannot write {}: {}", path.string(), error.code().message());
}

std::ofstream createFile(const std::filesystem::path& path) {
  std::ofstream file(path, std::ios::binary);
  file.exceptions(std::ios::failbit | std::ios::badbit);
  return file;
}

}  // namespace kernlane
