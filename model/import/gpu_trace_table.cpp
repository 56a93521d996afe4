// The GPU trace that nvprof prints, as text or CSV, and that `nsys stats` writes as CSV, with other output around it.
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <cmath>

#include "model/import/importer.h"
#include "model/import/text_file.h"
#include "model/import/text_table.h"
#include "model/import/unread.h"
#include "model/records/error.h"

namespace kernlane {
namespace {

/// They differ in where units stand: in a second row, in each cell, or in the header.
enum class Form : std::uint8_t { NvprofCsv, NvprofText, NsysCsv };

bool hasAll(std::string_view line, std::initializer_list<const char*> words) {
  return std::ranges::all_of(words, [&](const char* word) { return absl::StrContainsIgnoreCase(line, word); });
}

std::optional<Form> formOfHeader(std::string_view line) {
  if (!hasAll(line, {"start", "duration", "name"})) return std::nullopt;
  const bool isCsv = line.find_first_of(",;\t") != std::string_view::npos;
  if (isCsv && hasAll(line, {"strm"})) return Form::NsysCsv;
  if (isCsv && hasAll(line, {"stream"})) return Form::NvprofCsv;
  return !isCsv && hasAll(line, {"  stream  "}) ? std::optional(Form::NvprofText) : std::nullopt;
}

/// Each column goes by its name in nvprof's CSV.
std::string csvName(std::string_view name) {
  constexpr std::pair<std::string_view, const char*> kNames[] = {{"corrid", "correlation_id"},
                                                                 {"grdx", "grid x"},
                                                                 {"grdy", "grid y"},
                                                                 {"grdz", "grid z"},
                                                                 {"blkx", "block x"},
                                                                 {"blky", "block y"},
                                                                 {"blkz", "block z"},
                                                                 {"reg/trd", "registers per thread"},
                                                                 {"regs*", "registers per thread"},
                                                                 {"stcsmem", "static smem"},
                                                                 {"ssmem*", "static smem"},
                                                                 {"dymsmem", "dynamic smem"},
                                                                 {"dsmem*", "dynamic smem"},
                                                                 {"bytes", "size"},
                                                                 {"srcmemkd", "srcmemtype"},
                                                                 {"dstmemkd", "dstmemtype"},
                                                                 {"ctx", "context"},
                                                                 {"strm", "stream"}};
  name = absl::StripAsciiWhitespace(name.substr(0, name.find('(')));
  const auto* found = std::ranges::find(kNames, name, &std::pair<std::string_view, const char*>::first);
  return found != std::end(kNames) ? found->second : std::string(name);
}

bool hasNeededColumns(const std::string& header) {
  TextTable table(header);
  table.addAliases(csvName);
  return table.has("start") && table.has("duration") && table.has("name");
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

class TableReader {
 public:
  TableReader(const Import& import, const std::string& header, Form form, Unread& unread)
      : builder_(import.builder),
        catalog_(builder_.catalog()),
        process_(catalog_.processes.add({})),
        form_(form),
        row_(header),
        units_(header),
        hasUnits_(form != Form::NvprofCsv),
        unread_(unread) {
    for (TextTable* table : {&row_, &units_}) table->addAliases(csvName);
    if (form == Form::NsysCsv) units_.setRow(header, 0);
    if (form == Form::NvprofText)
      builder_.run().warn("nvprof prints times to five or six digits, so short gaps between late rows are not exact.");
  }

  bool isNsys() const { return form_ == Form::NsysCsv; }

  /// Lines that are not rows are the program's output.
  void read(const std::string& line, std::size_t number, bool endsFile) {
    TextTable& table = hasUnits_ ? row_ : units_;
    table.setRow(line, number);
    if (!std::exchange(hasUnits_, true)) return;
    std::int64_t start = 0;
    const bool isCut = (row_.isOpenEnded() || row_.text("name").empty()) &&
                       parseScaled(quantity("start").first, 0, start) && (endsFile || !row_.text("duration").empty());
    if (isCut) return noteCutRow(builder_.run(), number);
    if (row_.text("name").empty() || row_.text("duration").empty()) return;
    if (cell("stream").empty() && cell("device").empty() && !row_.text("name").starts_with('['))
      return unread_.add("rows of API calls");
    std::string name = row_.text("name");
    const std::uint32_t correlation = takeSuffix(name, " [").value_or(count("correlation_id"));
    std::string deviceName = cell("device");
    const DeviceId device = catalog_.device(process_, takeSuffix(deviceName, " (").value_or(0));
    catalog_.devices[device].name = deviceName;
    const bool isUnified = name.starts_with("[Unified Memory") || name.starts_with("[CUDA Unified Memory");
    const DescriptorId descriptor = describe(name, isUnified);
    builder_.add(isUnified ? catalog_.deviceTrack(TrackKind::UnifiedMemory, device,
                                                  catalog_.strings[catalog_.descriptors[descriptor].name])
                           : catalog_.streamTrack(device, numberFor("context"), streamNumber()),
                 {time("start"), cell("duration").empty() ? 0 : time("duration"), descriptor, correlation});
  }

 private:
  /// Each tool has its own way to leave a cell empty.
  std::string cell(const std::string& column) const {
    std::string text = row_.text(column);
    return text == "-" || text == "None" ? "" : text;
  }

  std::uint32_t count(const std::string& column) const { return cell(column).empty() ? 0 : row_.count(column); }

  /// Its digits, and its unit in lower case.
  std::pair<std::string, std::string> quantity(const std::string& column) const {
    const std::string text = cell(column);
    std::string unit = absl::AsciiStrToLower(form_ == Form::NvprofText ? text : units_.text(column));
    if (form_ == Form::NsysCsv) unit = unit.substr(0, unit.rfind(')')).substr(unit.find('(') + 1);
    if (form_ != Form::NvprofText) return {text, unit};
    const std::size_t end = text.find_last_of("0123456789") + 1;
    return {text.substr(0, end), unit.substr(end)};
  }

  Duration time(const std::string& column) const {
    static const std::map<std::string, int> scales{{"s", 9},   {"ms", 6},   {"us", 3},   {"μs", 3},  {"ns", 0},
                                                   {"sec", 9}, {"msec", 6}, {"usec", 3}, {"nsec", 0}};
    const auto [digits, unit] = quantity(column);
    if (!scales.contains(unit)) (form_ == Form::NvprofText ? row_ : units_).refuse(column, "a unit of time");
    // nsys writes no fraction of a nanosecond, so a point there may stand between thousands.
    if (isNsys() && scales.at(unit) == 0 && digits.find_first_of(".,") != std::string::npos)
      row_.refuse(column, "a whole number");
    return row_.number(column, digits, scales.at(unit));
  }

  std::uint64_t bytes(const std::string& column) const {
    const auto [digits, unit] = quantity(column);
    const std::size_t power = std::string_view("bkmg").find(unit.substr(0, 1));
    // nvprof's MB is a MiB.
    const double base = form_ == Form::NsysCsv && !unit.ends_with("ib") ? 1000 : 1024;
    return std::llround(static_cast<double>(row_.number(column, digits, 6)) / 1e6 *
                        std::pow(base, power > 3 ? 0 : static_cast<double>(power)));
  }

  /// From three columns, or from one such as "(16 16 1)".
  std::array<std::uint32_t, 3> sides(const std::string& shape) const {
    if (form_ != Form::NvprofText) return {count(shape + " x"), count(shape + " y"), count(shape + " z")};
    const std::string column = shape + " size";
    std::vector<std::string> parts = absl::StrSplit(cell(column), absl::ByAnyChar("( )"), absl::SkipEmpty());
    parts.resize(3);
    const auto side = [&](int axis) { return static_cast<std::uint32_t>(row_.number(column, parts[axis], 0)); };
    return {side(0), side(1), side(2)};
  }

  /// Contexts and streams that NVTX has named appear by that name.
  std::uint32_t numberFor(const std::string& column) {
    if (std::int64_t number = 0; cell(column).empty() || parseScaled(cell(column), 0, number)) return count(column);
    return named_.try_emplace(row_.text(column), kFirstNamed + named_.size()).first->second;
  }

  std::uint32_t streamNumber() {
    const std::uint32_t number = numberFor("stream");
    if (number >= kFirstNamed) catalog_.processes[process_].streams[number].name = row_.text("stream");
    return number;
  }

  DescriptorId describe(const std::string& name, bool isUnified) {
    if (isUnified && !absl::StrContainsIgnoreCase(name, "memcpy")) {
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
                              .launch = {sides("grid"), sides("block"), count("registers per thread"),
                                         static_cast<std::uint32_t>(bytes("static smem")),
                                         static_cast<std::uint32_t>(bytes("dynamic smem"))}});
  }

  static constexpr std::uint32_t kFirstNamed = 1'000'000;

  TraceBuilder& builder_;
  CatalogBuilder& catalog_;
  ProcessId process_;
  Form form_;
  TextTable row_;
  TextTable units_;
  bool hasUnits_;
  Unread& unread_;
  std::map<std::string, std::uint32_t> named_;
};

template <Form kForm>
bool recogniseGpuTrace(const std::filesystem::path& path, std::string_view /*head*/) {
  constexpr std::size_t kMostOutputBefore = 16 << 20;
  TextFile file(path);
  bool isNvprofs = false;
  for (std::size_t bytes = 0; const std::optional<std::string> line = file.line();) {
    if (const std::optional<Form> form = formOfHeader(*line)) return form == kForm;
    isNvprofs |= absl::StrContains(*line, "== Profiling result:");
    bytes += line->size() + 1;
    if (bytes > kMostOutputBefore) break;
  }
  return isNvprofs && kForm == Form::NvprofCsv;
}

void readGpuTrace(const Import& import) {
  TextFile file(import.path);
  Unread unread;
  std::optional<TableReader> table;  // one for each process
  bool isInOtherTable = false;
  std::size_t alteredHeader = 0;
  while (const std::optional<std::string> line = file.line()) {
    if (file.lineNumber() % 4096 == 0) import.progress(file.done());
    if (line->find_first_not_of(" \t") == std::string::npos) continue;
    if (const std::optional<Form> form = formOfHeader(*line); form && !hasNeededColumns(*line)) {
      alteredHeader = file.lineNumber();
    } else if (form) {
      table.emplace(import, *line, *form, unread);
      isInOtherTable = false;
    } else if (table && table->isNsys() && (isInOtherTable || absl::StrContains(*line, " (ns)"))) {
      if (std::exchange(isInOtherTable, true)) unread.add("lines of other reports");
    } else if (table) {
      table->read(*line, file.lineNumber(), file.lineLacksEnding());
    }
  }
  if (!table && alteredHeader > 0)
    throw Error("its header, line {}, lacks one of the columns Start, Duration and Name", alteredHeader);
  if (!table) {
    throw Error(
        "it is a table that nvprof printed, with no GPU trace: open nvprof's -o file, or the output of "
        "--print-gpu-trace");
  }
  unread.writeTo(import.builder.run());
}

}  // namespace

extern const Importer kNvprofCsvImporter{"nvprof-csv", recogniseGpuTrace<Form::NvprofCsv>, readGpuTrace};
extern const Importer kNvprofTextImporter{"nvprof-text", recogniseGpuTrace<Form::NvprofText>, readGpuTrace};
extern const Importer kNsysCsvImporter{"nsys-csv", recogniseGpuTrace<Form::NsysCsv>, readGpuTrace};

}  // namespace kernlane
