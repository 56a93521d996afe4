#include "model/analysis/findings.h"

#include "model/reports/reports.h"

namespace kernlane {

Table findingsReport(const Analysis& analysis) {
  using Row = const Finding&;
  return TableOf(analysis.sharedTrace(), analysis.get<Findings>().ranked)
      .column("rule", "Rule", Unit::Text, &Finding::rule)
      .column("thread", "Thread", Unit::Text,
              [&trace = analysis.trace()](Row row) { return threadCell(trace, row.thread); })
      .column("subject", "Subject", Unit::Text, &Finding::subject)
      // Scripts compare savings, so one that was not estimated is 0 here, and the next column tells the two apart.
      .column("saving_ns", "Saving", Unit::Duration, [](Row row) { return row.saving.value_or(0); })
      .column("estimated", "", Unit::Text, [](Row row) { return row.saving.has_value(); })
      .column("cost_ns", "Cost", Unit::Duration, &Finding::cost)
      .column("title", "Finding", Unit::Text, &Finding::title)
      .column("detail", "", Unit::Text,
              [length = analysis.window().length()](Row row) { return row.detail + " " + describeSaving(row, length); })
      .column("advice", "", Unit::Text, &Finding::advice)
      .column("start_ns", "", Unit::Time,
              [origin = analysis.trace().span.begin](Row row) { return row.evidence.begin - origin; })
      .evidence(&Finding::example);
}

}  // namespace kernlane
