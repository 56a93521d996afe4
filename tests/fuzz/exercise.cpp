#include "tests/fuzz/exercise.h"

#include <fstream>
#include <sstream>

#include "model/export/export_trace.h"
#include "model/export/nvprof/nvprof_reports.h"
#include "model/export/table_output.h"
#include "model/import/load_trace.h"
#include "model/records/error.h"
#include "model/reports/reports.h"
#include "model/system/temporary_folder.h"
#include "model/trace/merged_lanes.h"

namespace kernlane::test {

void exercise(std::string_view bytes) try {
  static const TemporaryFolder folder;
  const std::filesystem::path path = folder.path() / "input";
  std::filesystem::remove(path);  // emptying a file in place waits for the disk
  std::ofstream(path, std::ios::binary) << bytes;
  const TracePtr trace = loadTrace({path});
  // The rest takes far longer than reading does, and would leave the parsers few runs.
  constexpr std::size_t kReadForEachAnalysed = 32;
  if (std::hash<std::string_view>()(bytes) % kReadForEachAnalysed != 0) return;
  std::ostringstream out;
  const TimeRange busiest = busiestStretch(*trace);
  const Analysis whole(trace);
  for (const Report& report : allReports()) writeText(report.make(whole), out, 20);
  writeJson(findingsReport(Analysis(trace, {{busiest.begin + busiest.length() / 2, busiest.end}})), out);
  nvprof::printSummary(whole, {}, {}, out);
  nvprof::printTrace(whole, {.csv = true}, {}, out);
  nvprof::printRanges(whole, {}, out);
  nvprof::printUnifiedMemory(whole, {}, out);
  writeChromeJson(whole, "/dev/null");
  writeKlane(whole, "/dev/null");
} catch (const Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer
}

}  // namespace kernlane::test

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
}
