// The logs of CUDA_PROFILE=1 and COMPUTE_PROFILE=1, as key=value pairs or CSV.
#include <absl/strings/match.h>

#include <charconv>
#include <regex>

#include "model/import/importer.h"
#include "model/import/text_file.h"
#include "model/import/text_table.h"
#include "model/records/error.h"

namespace kernlane {
namespace {

class LogReader {
 public:
  explicit LogReader(const Import& import)
      : import_(import), catalog_(import.builder.catalog()), process_(catalog_.processes.add({})) {}

  void read() {
    TextFile file(import_.path);
    std::optional<TextTable> table;
    while (const std::optional<std::string> line = file.line()) {
      if (file.lineNumber() % 4096 == 0) import_.progress(file.done());
      const std::size_t first = line->find_first_not_of(" \t,;\"");
      if (first == std::string::npos || absl::StrContains(*line, "NV_Warning")) continue;
      if ((*line)[first] == '#') {
        readComment(line->substr(first, 200));
      } else if (absl::StrContainsIgnoreCase(*line, "gputime") && !absl::StrContains(*line, "=[")) {
        table.emplace(*line);
        if (!table->has("method")) throw Error("this profiler log has no column named method");
      } else if (table) {
        table->setRow(*line, file.lineNumber());
        table->isOpenEnded() && file.lineLacksEnding() ? noteCutRow(import_.builder.run(), file.lineNumber())
                                                       : readRow(*table);
      }
    }
    if (!table) throw Error("this profiler log has no line that names its columns, such as method,gputime");
  }

 private:
  void readComment(const std::string& line) {
    static const std::regex pattern(R"(# *CUDA_(DEVICE|CONTEXT) (\d{1,9}) *([^,;\t"]*?) *([,;\t"].*)?)");
    std::smatch match;
    if (!std::regex_match(line, match, pattern)) return;
    (match[1] == "CONTEXT" ? context_ : ordinal_) = std::stoul(match[2]);
    if (match[1] == "DEVICE") catalog_.devices[catalog_.device(process_, ordinal_)].name = match[3];
  }

  DescriptorId describe(const TextTable& row) {
    const std::string method = row.text("method");
    Descriptor descriptor{.loggedCpuTime = row.number("cputime", 3)};
    if (method == "memcopy" || (method.starts_with("memcpy") && method.find("to") == 7)) {
      descriptor.kind = EventKind::Memcpy;
      descriptor.copy = copyKindIn(method);
      descriptor.bytes = row.number("memtransfersize");
      return catalog_.describeTransfer(descriptor);
    }
    const auto sides = [&](const std::string& prefix) {
      if (row.count(prefix + "x") == 0) return std::array<std::uint32_t, 3>();
      return std::array{row.count(prefix + "x"), std::max(1U, row.count(prefix + "y")),
                        std::max(1U, row.count(prefix + "z"))};
    };
    descriptor.kind = EventKind::Kernel;
    descriptor.name = catalog_.intern(method);
    descriptor.loggedOccupancy = row.number("occupancy", 3);
    descriptor.launch = {sides("gridsize"), sides("threadblocksize"),
                         row.count("regperthread") + row.count("registerperthread"), row.count("stasmemperblock"),
                         row.count("dynsmemperblock")};
    return catalog_.describe(descriptor);
  }

  Time startOf(const TextTable& row) {
    RunInfo& run = import_.builder.run();
    if (const std::string hex = row.text("gpustarttimestamp"); !hex.empty()) {
      Time time = 0;
      const auto parsed = std::from_chars(hex.data(), hex.data() + hex.size(), time, 16);
      if (parsed.ec != std::errc() || parsed.ptr != hex.data() + hex.size() || !isValidTime(time))
        row.refuse("gpustarttimestamp", "a hexadecimal time");
      return time;
    }
    if (row.text("timestamp").empty()) {
      run.warn("This log has no start times, so its rows are laid end to end: gaps and overlaps are not real.");
      return freeFrom_;
    }
    run.warn("This log times only when the CPU issued each row, so each starts then, or when the one before it ends.");
    return std::max(freeFrom_, row.number("timestamp", 3));
  }

  void readRow(const TextTable& row) {
    const Event event{startOf(row), row.text("gputime").empty() ? -1 : row.number("gputime", 3), describe(row)};
    import_.builder.add(catalog_.streamTrack(catalog_.device(process_, ordinal_), context_, row.count("streamid")),
                        event);
    freeFrom_ = std::min(event.start + std::max<Duration>(event.duration, 0), kTimeLimit);
  }

  const Import& import_;
  CatalogBuilder& catalog_;
  ProcessId process_;
  std::uint32_t ordinal_ = 0;
  std::uint32_t context_ = 0;
  Time freeFrom_ = 0;
};

bool recogniseLegacyLog(const std::filesystem::path& path, std::string_view /*head*/) {
  const std::string text = TextFile(path).read(64 << 10);
  return absl::StrContains(text, "CUDA_PROFILE_LOG_VERSION") || absl::StrContains(text, "method,gputime");
}

}  // namespace

extern const Importer kLegacyLogImporter{"cuda-profile-log", recogniseLegacyLog,
                                         [](const Import& import) { LogReader(import).read(); }};

}  // namespace kernlane
