#include <fmt/format.h>

#include "model/analysis/totals/comparison.h"
#include "model/records/units.h"
#include "model/reports/reports.h"

namespace kernlane {

std::string describeComparison(const Analysis& before, const Analysis& after,
                               const std::vector<Difference>& differences) {
  const auto real = std::ranges::count_if(differences, &Difference::isReal);
  return fmt::format("The run took {} before, and {} after. {} out from the noise.",
                     formatDuration(before.window().length()), formatDuration(after.window().length()),
                     real == 0 ? "No change stands" : countOf(real, "change") + (real == 1 ? " stands" : " stand"));
}

Table differencesReport(std::vector<Difference> differences) {
  using Row = const Difference&;
  return TableOf(nullptr, std::move(differences))
      .column("kind", "Kind", Unit::Text, [](Row row) { return kindName(row.kind); })
      .column("name", "Name", Unit::Text, [](Row row) { return &row.name; })
      .column("verdict", "Judgement", Unit::Text, [](Row row) { return verdictName(row.verdict); })
      .column("real", "", Unit::Text, &Difference::isReal)
      .column("change", "Change", Unit::Share, &Difference::change)
      .column("before_ns", "Total before", Unit::Duration, [](Row row) { return row.before.total; })
      .column("after_ns", "after", Unit::Duration, [](Row row) { return row.after.total; })
      .column("before_median_ns", "Median before", Unit::Duration, [](Row row) { return row.before.median; })
      .column("after_median_ns", "after", Unit::Duration, [](Row row) { return row.after.median; })
      .column("before_calls", "Calls before", Unit::Count, [](Row row) { return row.before.calls; })
      .column("after_calls", "after", Unit::Count, [](Row row) { return row.after.calls; });
}

}  // namespace kernlane
