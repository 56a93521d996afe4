#include "model/import/nsys_libraries.h"

#include <set>

namespace kernlane {
namespace {

void readMpi(SqliteFile& file, CuptiTables& tables, TraceBuilder& builder,
             const std::function<ThreadId(Cell)>& threadOf) {
  CatalogBuilder& catalog = builder.catalog();
  file.forEach("MPI_RANKS", {"globalTid", "rank"}, [&](Cell tid, Cell rank) {
    const ThreadId thread = threadOf(tid);
    catalog.processes[catalog.threads[thread].process].rank = static_cast<int>(*rank);
  });
  // A call has a row for each of its requests or messages.
  std::set<std::pair<ThreadId, std::int64_t>> seen;
  for (const char* table : {"MPI_COLLECTIVES_EVENTS", "MPI_P2P_EVENTS", "MPI_START_WAIT_EVENTS", "MPI_OTHER_EVENTS"}) {
    file.forEach(
        table, {"start", "end", "globalTid", "textId", "size", "remoteRank", "tag", "rootRank"},
        [&](Cell start, Cell end, Cell tid, Cell name, Cell bytes, Cell peer, Cell tag, Cell root) {
          const ThreadId thread = threadOf(tid);
          const TrackId track = catalog.threadTrack(TrackKind::Ranges, thread, "MPI");
          const Event call =
              tables.event(start, end, catalog.describe({.kind = EventKind::Range, .name = tables.string(name)}));
          if (seen.emplace(thread, *start).second) builder.add(track, call);
          for (const auto& [key, value] : {std::pair("Bytes", bytes), {"Peer", peer}, {"Tag", tag}, {"Root", root}}) {
            if (!value.isNull()) builder.add(track, Argument{call.start, call.descriptor, catalog.intern(key), *value});
          }
        });
  }
}

}  // namespace

void readNsysLibraries(SqliteFile& file, CuptiTables& tables, TraceBuilder& builder,
                       const std::function<ThreadId(Cell)>& threadOf) {
  readMpi(file, tables, builder, threadOf);
  constexpr std::pair<const char*, std::string_view> kRows[] = {{"CUBLAS_EVENTS", "cuBLAS"},
                                                                {"CUDNN_EVENTS", "cuDNN"},
                                                                {"CUPTI_ACTIVITY_KIND_OPENACC_DATA", "OpenACC"},
                                                                {"CUPTI_ACTIVITY_KIND_OPENACC_LAUNCH", "OpenACC"},
                                                                {"CUPTI_ACTIVITY_KIND_OPENACC_OTHER", "OpenACC"}};
  CatalogBuilder& catalog = builder.catalog();
  for (const auto& [table, row] : kRows) {
    file.forEach(table, {"start", "end", "globalTid", "nameId"}, [&](Cell start, Cell end, Cell tid, Cell name) {
      builder.add(
          catalog.threadTrack(TrackKind::Ranges, threadOf(tid), row),
          tables.event(start, end, catalog.describe({.kind = EventKind::Operator, .name = tables.string(name)})));
    });
  }
}

}  // namespace kernlane
