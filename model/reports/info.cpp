#include <fmt/ranges.h>

#include "model/records/units.h"
#include "model/reports/reports.h"

namespace kernlane {

Table infoReport(const Analysis& analysis) {
  using Row = const Source&;
  return TableOf(analysis.sharedTrace(), analysis.trace().sources)
      .column("file", "File", Unit::Text, &Source::path)
      .column("format", "Format", Unit::Text, &Source::format)
      .column("events", "Events", Unit::Count, &Source::events)
      .column("duration_ns", "Duration", Unit::Duration, [](Row row) { return row.span.length(); })
      .column("complete", "Complete", Unit::Text, [](Row row) { return row.run.complete; })
      .column("ending", "Ending", Unit::Text,
              [](Row row) { return row.run.ending.empty() ? "unknown" : row.run.ending; })
      .column("command", "Command", Unit::Text, [](Row row) { return fmt::to_string(fmt::join(row.run.command, " ")); })
      .column("properties", "Properties", Unit::Text,
              [](Row row) {
                std::vector<std::string> lines;
                lines.reserve(row.run.properties.size());
                for (const auto& [name, value] : row.run.properties) lines.push_back(name + ": " + value);
                if (!row.run.kernelCodes.empty())
                  lines.push_back("Holds: the source and machine code of " +
                                  countOf(std::ssize(row.run.kernelCodes), "kernel"));
                return lines;
              })
      .column("warnings", "Warnings", Unit::Text, [](Row row) { return row.run.warnings; });
}

}  // namespace kernlane
