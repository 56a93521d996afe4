#include "model/analysis/summary.h"

#include "model/reports/reports.h"

namespace kernlane {

Table summaryReport(const Analysis& analysis) { return summaryReport(analysis, INT64_MAX); }

Table summaryReport(const Analysis& analysis, std::int64_t medianLimit) {
  using Row = const SummaryRow&;
  const Trace& trace = analysis.trace();
  return TableOf(analysis.sharedTrace(), summarise(analysis, medianLimit))
      .column("kind", "Kind", Unit::Text, [](Row row) { return kindName(row.kind); })
      .column("name", "Name", Unit::Text, [&trace](Row row) { return &trace.names[row.name]; })
      .column("share", "Share", Unit::Share, &SummaryRow::share)
      .column("total_ns", "Total", Unit::Duration, [](Row row) { return row.tally.total; })
      .column("calls", "Calls", Unit::Count, &SummaryRow::calls)
      .column("min_ns", "Min", Unit::Duration, [](Row row) { return row.tally.shortest; })
      .column("median_ns", "Median", Unit::Duration, &SummaryRow::median)
      .column("max_ns", "Max", Unit::Duration, [](Row row) { return row.tally.longest; })
      .column("bytes", "Size", Unit::Bytes, [](Row row) { return row.bytes != 0 ? toValue(row.bytes) : Value(); })
      .evidence([&trace, range = analysis.scope().range](Row row) { return findLongest(trace, row.longest, range); });
}

}  // namespace kernlane
