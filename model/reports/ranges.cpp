#include <set>

#include "model/analysis/totals/range_work.h"
#include "model/reports/reports.h"

namespace kernlane {
namespace {

struct RangeRow {
  std::string_view name;
  Tally tally;
  RangeWork work;
  EventRef longest;
};

/// A graph's kernels also count towards the range in which they were captured.
void addCapturedWork(const Analysis& analysis, std::map<std::string_view, RangeRow>& byName) {
  const Trace& trace = analysis.trace();
  const auto wasCaptured = [](const Descriptor& work) {
    return work.graphNode != 0 && work.kind == EventKind::Kernel && work.detail != StringId::Empty;
  };
  if (std::ranges::none_of(trace.catalog.descriptors, wasCaptured)) return;
  forEachOperation(trace, analysis.scope().range, [&](const Operation& operation) {
    if (!wasCaptured(trace.descriptor(operation)) || !operation.call) return;
    const auto captured = byName.find(trace.catalog.strings[trace.descriptor(operation).detail]);
    if (captured == byName.end() || !analysis.scope().includes(operation.thread)) return;
    const Time launched = trace.event(*operation.call).start;
    bool countedAlready = false;
    trace.forEach(captured->second.longest.track, {launched, launched + 1}, [&](EventRef, const Event& open) {
      countedAlready |= trace.wholeName(open) == captured->second.name;
    });
    if (countedAlready) return;
    ++captured->second.work.operations;
    captured->second.work.busy += operation.duration;
  });
}

/// `nameFor(range)` gives text that lasts as long as it does, and the table keeps it.
template <class NameFor>
Table rangesBy(const Analysis& analysis, NameFor nameFor) {
  using Row = const RangeRow&;
  const Trace& trace = analysis.trace();
  std::map<std::string_view, RangeRow> byName;
  forEachRange(analysis, [&](EventRef ref, const Event& range, const RangeWork& work) {
    const std::string_view name = nameFor(range);
    RangeRow& row = byName.try_emplace(name, name).first->second;
    if (range.duration >= row.tally.longest) row.longest = ref;
    row.tally.add(range.duration);
    row.work.operations += work.operations;
    row.work.busy += work.busy;
  });

  addCapturedWork(analysis, byName);

  std::vector<RangeRow> rows;
  rows.reserve(byName.size());
  for (const auto& entry : byName) rows.push_back(entry.second);
  std::ranges::stable_sort(rows, std::greater(), [](Row row) { return row.tally.total; });
  return TableOf(analysis.sharedTrace(), std::move(rows))
      .column("name", "Range", Unit::Text, [nameFor](Row row) { return row.name; })
      .column("domain", "", Unit::Text,
              [&trace](Row row) { return trace.catalog.strings[trace.key(row.longest.track).name]; })
      .column("calls", "Count", Unit::Count, [](Row row) { return row.tally.count; })
      .column("total_ns", "Total", Unit::Duration, [](Row row) { return row.tally.total; })
      .column("min_ns", "Min", Unit::Duration, [](Row row) { return row.tally.shortest; })
      .column("max_ns", "Max", Unit::Duration, [](Row row) { return row.tally.longest; })
      .column("gpu_ns", "GPU time", Unit::Duration, [](Row row) { return row.work.busy; })
      .column("gpu_operations", "GPU operations", Unit::Count, [](Row row) { return row.work.operations; })
      .evidence(&RangeRow::longest);
}

}  // namespace

Table rangesReport(const Analysis& analysis) {
  return rangesBy(analysis, [&trace = analysis.trace()](const Event& range) { return trace.wholeName(range); });
}

Table rangeStemsReport(const Analysis& analysis) {
  return rangesBy(analysis,
                  [&trace = analysis.trace(), stems = std::make_shared<std::set<std::string>>()](const Event& range) {
                    return std::string_view(*stems->insert(stemOf(trace.wholeName(range))).first);
                  });
}

}  // namespace kernlane
