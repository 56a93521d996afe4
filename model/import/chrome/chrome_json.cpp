// Chrome trace JSON, from any tool and from our own export.
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include "model/import/chrome/event_reader.h"
#include "model/import/importer.h"
#include "model/records/error.h"

namespace kernlane {
namespace {

bool recogniseChromeJson(const std::filesystem::path& path, std::string_view /*head*/) {
  std::string text = TextFile(path).read(4096);
  std::erase_if(text, absl::ascii_isspace);
  return text.starts_with("{\"") || text.starts_with("[{");
}

bool holdsEvents(const std::filesystem::path& path) {
  TextFile file(path);
  for (std::string text; !(text = file.read(InputFile::kBlock)).empty();) {
    if (absl::StrContains(text, R"("traceEvents")") || absl::StrContains(text, R"("ph")")) return true;
  }
  return false;
}

void readChromeJson(const Import& import) {
  TextFile file(import.path);
  EventReader reader(import.builder);
  const JsonFaults faults = readJsonRecords(
      file,
      [&](std::string_view section, const JsonRecord& record) {
        if (!section.empty() && section != "traceEvents") return reader.readMetadata(section, record);
        reader.readEvent(record);
      },
      import.progress);
  if (reader.events() == 0) {
    throw Error("it is JSON with no trace events{}",
                faults.breaks > 0 ? ". The JSON is broken at " + faults.firstBreak
                : faults.isCut    ? ". The file is cut short."
                                  : ": export a trace with torch.profiler's export_chrome_trace");
  }
  RunInfo& run = import.builder.run();
  if (faults.breaks > 0) {
    run.warn(fmt::format("The JSON is broken in {}, and the record there is left out. The first is at {}",
                         countOf(faults.breaks, "place"), faults.firstBreak));
  }
  if (faults.isCut) run.warn("The file is cut short. The events before that point are shown.");
  run.complete = !faults.isCut && faults.breaks == 0;
  reader.finish();
}

}  // namespace

extern const Importer kChromeJsonImporter{"chrome-json", recogniseChromeJson, readChromeJson, holdsEvents};

}  // namespace kernlane
