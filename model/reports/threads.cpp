#include <numeric>

#include "model/analysis/summary.h"
#include "model/analysis/thread_time.h"
#include "model/reports/reports.h"

namespace kernlane {
namespace {

struct ThreadRow {
  ThreadId id{};
  Tally calls;
  std::int64_t kernels = 0;
  Duration gpuTime = 0;
  ThreadTimes::Parts parts{};
};

}  // namespace

std::vector<ThreadId> reportedThreads(const Analysis& analysis) {
  const auto& parts = analysis.get<ThreadTimes>().parts;
  std::vector<ThreadId> threads = analysis.trace().activeThreads();
  std::erase_if(threads, [&](ThreadId id) { return !parts.contains(id); });
  for (const auto& entry : parts) {
    if (std::ranges::find(threads, entry.first) == threads.end()) threads.push_back(entry.first);
  }
  std::erase_if(threads, [&](ThreadId id) { return !analysis.scope().includes(id); });
  return threads;
}

Table threadsReport(const Analysis& analysis) {
  using Row = const ThreadRow&;
  const Trace& trace = analysis.trace();
  IdVector<ThreadId, ThreadRow> byThread(trace.catalog.threads.size());
  for (const TrackTally& part : tallyInScope(analysis, TrackKind::Calls))
    byThread[trace.key(part.track).thread].calls.add(part.tally);
  for (const Operation& operation : analysis.workload().operations) {
    if (operation.call == kNone) continue;
    ThreadRow& row = byThread[analysis.workload().threadOf(operation)];
    row.kernels += trace.catalog.descriptors[operation.descriptor].kind == EventKind::Kernel ? 1 : 0;
    row.gpuTime += operation.duration();
  }
  std::vector<ThreadRow> rows;
  ThreadTimes::Parts used{};
  for (const ThreadId id : reportedThreads(analysis)) {
    ThreadRow& row = rows.emplace_back(byThread[id]);
    row.id = id;
    row.parts = analysis.get<ThreadTimes>().parts.at(id);
    std::ranges::transform(used, row.parts, used.begin(), std::plus());
  }

  const auto thread = [&trace](Row row) -> const Thread& { return trace.catalog.threads[row.id]; };
  TableOf table(analysis.sharedTrace(), std::move(rows));
  table.column("thread", "Thread", Unit::Text, [thread](Row row) { return thread(row).label(); })
      .column("pid", trace.catalog.processes.size() > 1 ? "Pid" : "", Unit::Id,
              [&trace, thread](Row row) { return trace.catalog.processes[thread(row).process].pid; })
      .column("tid", "Tid", Unit::Id, [thread](Row row) { return thread(row).tid; })
      .column("api_calls", "Calls", Unit::Count, [](Row row) { return row.calls.count; })
      .column("api_ns", "In calls", Unit::Duration, [](Row row) { return row.calls.total; })
      .column("kernels", "Kernels", Unit::Count, &ThreadRow::kernels)
      .column("gpu_ns", "GPU time", Unit::Duration, &ThreadRow::gpuTime)
      .column("lifetime_ns", "Lifetime", Unit::Duration,
              [](Row row) { return std::reduce(row.parts.begin(), row.parts.end()); });
  for (std::size_t i = 0; i < kActivityCount; ++i) {
    const ActivityName name = nameOf(static_cast<Activity>(i));
    table.column(std::string(name.key) + "_ns", used[i] > 0 ? name.title : "", Unit::Duration,
                 [i](Row row) { return row.parts[i]; });
  }
  return table;
}

}  // namespace kernlane
