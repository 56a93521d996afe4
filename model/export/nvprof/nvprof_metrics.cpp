#include <fmt/format.h>

#include "model/export/nvprof/nvprof_reports.h"
#include "model/records/names.h"

namespace kernlane::nvprof {

void printMetrics(const Analysis& analysis, const Style& style, std::ostream& out) {
  std::vector<Row> rows;
  for (const Source& source : analysis.trace().sources) {
    for (const Measurement& measured : source.run.measurements) {
      const auto add = [&](const std::string& name, const char* meaning, double value) {
        rows.push_back({static_cast<double>(measured.launches), name, meaning,
                        fmt::format("{:.{}f}", value, value >= 1e4 ? 0 : 6),
                        style.demangle ? demangle(measured.kernel) : measured.kernel});
      };
      for (const Metric& metric : allMetrics()) {
        if (const std::optional<double> value = metric.valueFor(measured)) add(metric.name, metric.meaning, *value);
      }
      for (const auto& [counter, value] : measured.counters) {
        const auto asked = source.run.properties.find("Metrics");
        if (asked != source.run.properties.end() ? asked->second.find(counter) != std::string::npos
                                                 : !isMetric(counter))
          add(counter, "", value);
      }
    }
  }
  if (rows.empty()) return;
  out << '\n' << style.prefix << " Metric result:\n";
  print(
      {.csv = style.csv},
      {{"Invocations", 11, Quantity::Count}, {"Metric Name", 26}, {"Metric Description", 58}, {"Avg", 14}, {"Kernel"}},
      rows.size(), [&](std::size_t i) { return rows[i]; }, out);
}

}  // namespace kernlane::nvprof
