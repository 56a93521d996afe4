#include "model/analysis/totals/summary.h"

#include "model/reports/reports.h"

namespace kernlane {

namespace {

Table summaryWithEvidence(const Analysis& analysis, std::int64_t medianLimit) {
  return summaryTable(analysis.sharedTrace(), summarise(analysis, medianLimit))
      .evidence([&trace = analysis.trace(), range = analysis.scope().range](const SummaryRow& row) {
        return findLongest(trace, row.longest, range);
      });
}

}  // namespace

Table summaryReport(const Analysis& analysis) { return summaryWithEvidence(analysis, INT64_MAX); }
Table quickSummaryReport(const Analysis& analysis) { return summaryWithEvidence(analysis, 3'000'000); }

TableOf<SummaryRow> summaryTable(const TracePtr& trace, std::vector<SummaryRow> rows) {
  using Row = const SummaryRow&;
  return TableOf(trace, std::move(rows))
      .column("kind", "Kind", Unit::Text, [](Row row) { return kindName(row.kind); })
      .column("name", "Name", Unit::Text, [trace](Row row) { return &trace->names[row.name]; })
      .column("share", "Share", Unit::Share, &SummaryRow::share)
      .column("total_ns", "Total", Unit::Duration, [](Row row) { return row.tally.total; })
      .column("calls", "Calls", Unit::Count, &SummaryRow::calls)
      .column("min_ns", "Min", Unit::Duration, [](Row row) { return row.tally.shortest; })
      .column("median_ns", "Median", Unit::Duration, &SummaryRow::median)
      .column("max_ns", "Max", Unit::Duration, [](Row row) { return row.tally.longest; })
      .column("bytes", "Size", Unit::Bytes, [](Row row) { return row.bytes != 0 ? toValue(row.bytes) : Value(); });
}

}  // namespace kernlane
