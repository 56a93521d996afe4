#include "model/analysis/totals/summary.h"
#include "model/reports/reports.h"

namespace kernlane {
namespace {

struct Listed {
  Event event;
  EventRef ref;
  ThreadId thread = ThreadId::None;
  std::optional<Duration> latency;
};

TableOf<Listed> inOrderOfTime(const Analysis& analysis, std::vector<Listed> rows) {
  std::ranges::stable_sort(rows, {}, [](const Listed& row) { return row.event.start; });
  TableOf table(analysis.sharedTrace(), std::move(rows));
  table
      .column("start_ns", "Start", Unit::Time,
              [origin = analysis.trace().span.begin](const Listed& row) { return row.event.start - origin; })
      .column("duration_ns", "Duration", Unit::Duration, [](const Listed& row) { return row.event.duration; })
      .evidence(&Listed::ref);
  return table;
}

TableOf<Listed>& addIdentity(const Trace& trace, TableOf<Listed>& table) {
  return table
      .column("thread", "Thread", Unit::Text, [&trace](const Listed& row) { return threadCell(trace, row.thread); })
      .column("correlation_id", "Correlation", Unit::Id, [](const Listed& row) { return row.event.correlation; })
      .column("name", "Name", Unit::Text, [&trace](const Listed& row) { return &trace.name(row.event.descriptor); })
      .column("pid", "", Unit::Id,
              [&trace](const Listed& row) { return trace.catalog.processes[trace.key(row.ref.track).process].pid; })
      .column("state", "", Unit::Text, [&trace](const Listed& row) {
        const Descriptor& descriptor = trace.descriptor(row.event);
        return descriptor.has(kUnfinished) ? "unfinished" : descriptor.has(kUntimed) ? "untimed" : "finished";
      });
}

template <class T>
std::optional<T> unlessZero(T value) {
  return value != T() ? std::optional(value) : std::nullopt;
}

}  // namespace

Table apiTraceReport(const Analysis& analysis) {
  const Trace& trace = analysis.trace();
  std::vector<Listed> rows;
  forEachInScope(analysis, TrackKind::Calls,
                 [&](EventRef ref, const Event& event) { rows.push_back({event, ref, trace.key(ref.track).thread}); });
  TableOf<Listed> table = inOrderOfTime(analysis, std::move(rows));
  table.column("tid", "Tid", Unit::Id, [&trace](const Listed& row) { return trace.catalog.threads[row.thread].tid; });
  return addIdentity(trace, table).column("result", "", Unit::Id, [&trace](const Listed& row) {
    return trace.descriptor(row.event).result;
  });
}

Table gpuTraceReport(const Analysis& analysis) {
  const Trace& trace = analysis.trace();
  std::vector<Listed> rows;
  forEachOperation(trace, analysis.scope().range, [&](const Operation& operation) {
    if (!analysis.scope().includes(operation.thread)) return;
    rows.push_back({operation, operation.ref, operation.thread});
    if (operation.call) rows.back().latency = operation.start - trace.event(*operation.call).start;
  });
  forEachInScope(analysis, TrackKind::UnifiedMemory, [&](EventRef ref, const Event& event) {
    if (trace.descriptor(event).kind == EventKind::Migration && trace.key(ref.track).device != DeviceId::None) {
      rows.push_back({event, ref});
    }
  });

  const auto about = [&trace](auto get) {
    return [&trace, get](const Listed& row) { return get(trace.descriptor(row.event)); };
  };
  using Shape = const Descriptor&;
  TableOf<Listed> table = inOrderOfTime(analysis, std::move(rows));
  table.column("kind", "Kind", Unit::Text, about([](Shape shape) { return kindName(shape.kind); }))
      .column("device", "GPU", Unit::Id,
              [&trace](const Listed& row) { return trace.catalog.devices[trace.key(row.ref.track).device].ordinal; })
      .column("stream", "Stream", Unit::Id, [&trace](const Listed& row) { return trace.key(row.ref.track).stream; })
      .column("grid", "Grid", Unit::Text, about([](Shape shape) { return dimensionsText(shape.launch.grid); }))
      .column("block", "Block", Unit::Text, about([](Shape shape) { return dimensionsText(shape.launch.block); }))
      .column("bytes", "Size", Unit::Bytes, about([](Shape shape) { return unlessZero(shape.bytes); }));
  return addIdentity(trace, table)
      .column("latency_ns", "", Unit::Duration, &Listed::latency)
      .column("logged_cpu_ns", "", Unit::Duration, about([](Shape shape) { return unlessZero(shape.loggedCpuTime); }));
}

}  // namespace kernlane
