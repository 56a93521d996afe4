// What `nvprof --print-gpu-trace --csv` printed, with the program's own output around it.
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>

#include <cmath>

#include "model/import/importer.h"
#include "model/import/text_file.h"
#include "model/import/text_table.h"
#include "model/records/error.h"
#include "model/records/units.h"

namespace kernlane {
namespace {

bool isHeader(std::string_view line) {
  return std::ranges::all_of(std::array{"start", "duration", "stream", "name"},
                             [&](const char* column) { return absl::StrContainsIgnoreCase(line, column); }) &&
         line.find_first_of(",;\t") != std::string_view::npos;
}

/// Takes the number from the end of "name [12]" or "Tesla (0)".
std::optional<std::uint32_t> takeSuffix(std::string& text, const char* open) {
  const std::size_t at = text.rfind(open);
  std::uint32_t number = 0;
  if (at == std::string::npos || at + 3 >= text.size() ||
      !absl::SimpleAtoi(text.substr(at + 2, text.size() - at - 3), &number))
    return std::nullopt;
  text.erase(at);
  return number;
}

class CsvReader {
 public:
  CsvReader(const Import& import, const std::string& header)
      : builder_(import.builder),
        catalog_(builder_.catalog()),
        process_(catalog_.processes.add({})),
        row_(header),
        units_(header) {}

  /// Lines that are not rows are the program's output.
  void read(const std::string& line, std::size_t number, bool endsFile) {
    TextTable& table = hasUnits_ ? row_ : units_;
    table.setRow(line, number);
    if (!std::exchange(hasUnits_, true)) return;
    std::int64_t start = 0;
    const bool isCut = (row_.isOpenEnded() || row_.text("name").empty()) && parseScaled(row_.text("start"), 0, start) &&
                       (endsFile || !row_.text("duration").empty());
    if (isCut) return noteCutRow(builder_.run(), number);
    if (row_.text("name").empty() || row_.text("duration").empty()) return;
    std::string name = row_.text("name");
    const std::uint32_t correlation = takeSuffix(name, " [").value_or(row_.count("correlation_id"));
    std::string deviceName = row_.text("device");
    const DeviceId device = catalog_.device(process_, takeSuffix(deviceName, " (").value_or(0));
    catalog_.devices[device].name = deviceName;
    const bool isUnified = name.starts_with("[Unified Memory");
    const DescriptorId descriptor = describe(name, isUnified);
    builder_.add(isUnified ? catalog_.deviceTrack(TrackKind::UnifiedMemory, device,
                                                  catalog_.strings[catalog_.descriptors[descriptor].name])
                           : catalog_.streamTrack(device, numberFor("context"), streamNumber()),
                 {time("start"), row_.text("duration") == "-" ? 0 : time("duration"), descriptor, correlation});
  }

 private:
  Duration time(const std::string& column) const {
    static const std::map<std::string, int> scales{{"s", 9}, {"ms", 6}, {"us", 3}, {"ns", 0}};
    if (!scales.contains(units_.text(column))) units_.refuse(column, "nvprof's unit");
    return row_.number(column, scales.at(units_.text(column)));
  }

  std::uint64_t bytes(const std::string& column) const {
    const std::size_t power = std::string_view("BKMG").find(units_.text(column).substr(0, 1));
    const double size =
        std::ldexp(static_cast<double>(row_.number(column, 6)) / 1e6, power > 3 ? 0 : 10 * static_cast<int>(power));
    return std::llround(size);
  }

  /// Contexts and streams that NVTX has named appear by that name.
  std::uint32_t numberFor(const std::string& column) {
    if (std::int64_t number = 0; row_.text(column).empty() || parseScaled(row_.text(column), 0, number))
      return row_.count(column);
    return named_.try_emplace(row_.text(column), kFirstNamed + named_.size()).first->second;
  }

  std::uint32_t streamNumber() {
    const std::uint32_t number = numberFor("stream");
    if (number >= kFirstNamed) catalog_.processes[process_].streams[number].name = row_.text("stream");
    return number;
  }

  DescriptorId describe(const std::string& name, bool isUnified) {
    if (isUnified && !absl::StrContains(name, "Memcpy")) {
      return catalog_.describe(
          {.kind = EventKind::PageFault, .name = catalog_.intern(name.substr(1, name.size() - 2))});
    }
    if (isUnified || name.starts_with("[CUDA mem")) {
      const EventKind kind = isUnified                 ? EventKind::Migration
                             : name == "[CUDA memset]" ? EventKind::Memset
                                                       : EventKind::Memcpy;
      return catalog_.describeTransfer({.kind = kind,
                                        .copy = copyKindIn(name),
                                        .source = memoryKindNamed(row_.text("srcmemtype")),
                                        .destination = memoryKindNamed(row_.text("dstmemtype")),
                                        .bytes = bytes("size")});
    }
    return catalog_.describe({.kind = EventKind::Kernel,
                              .name = catalog_.intern(name),
                              .launch = {{row_.count("grid x"), row_.count("grid y"), row_.count("grid z")},
                                         {row_.count("block x"), row_.count("block y"), row_.count("block z")},
                                         row_.count("registers per thread"),
                                         static_cast<std::uint32_t>(bytes("static smem")),
                                         static_cast<std::uint32_t>(bytes("dynamic smem"))}});
  }

  static constexpr std::uint32_t kFirstNamed = 1'000'000;

  TraceBuilder& builder_;
  CatalogBuilder& catalog_;
  ProcessId process_;
  TextTable row_;
  TextTable units_;
  bool hasUnits_ = false;
  std::map<std::string, std::uint32_t> named_;
};

bool recognise(const std::filesystem::path& path, std::string_view /*head*/) {
  TextFile file(path);
  for (std::size_t bytes = 0; const std::optional<std::string> line = file.line();) {
    if (isHeader(*line) || absl::StrContains(*line, "== Profiling result:")) return true;
    bytes += line->size() + 1;
    if (bytes > 16 << 20) break;
  }
  return false;
}

void read(const Import& import) {
  TextFile file(import.path);
  std::optional<CsvReader> table;  // one for each process
  while (const std::optional<std::string> line = file.line()) {
    if (file.lineNumber() % 4096 == 0) import.progress(file.done());
    if (isHeader(*line)) {
      table.emplace(import, *line);
    } else if (table && line->find_first_not_of(" \t") != std::string::npos) {
      table->read(*line, file.lineNumber(), file.lineLacksEnding());
    }
  }
  if (!table) {
    throw Error(
        "it is a table that nvprof printed, with no GPU trace in CSV: open nvprof's -o file, or the output of "
        "--print-gpu-trace --csv");
  }
}

}  // namespace

extern const Importer kNvprofCsvImporter{"nvprof-csv", recognise, read};

}  // namespace kernlane
