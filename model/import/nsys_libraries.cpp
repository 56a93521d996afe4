#include "model/import/nsys_libraries.h"

#include <set>

namespace kernlane {
namespace {

/// What the rows of MPI_COMMUNICATORS say, by rank and handle. A handle may be used again.
class Communicators {
 public:
  Communicators(SqliteFile& file, const CuptiTables& tables) {
    file.forEach("MPI_COMMUNICATORS",
                 {"rank", "commHandle", "timestamp", "localRank", "size", "groupRoot", "groupRootUid"},
                 [&](Cell rank, Cell handle, Cell made, Cell ownRank, Cell size, Cell root, Cell rootsId) {
                   known_[{*rank, *handle, tables.time(made)}] = {
                       .communicator = std::uint64_t{root.u32() + 1} << 32 | rootsId.u32(),
                       .ranks = size.u32(),
                       .ownRank = static_cast<std::int32_t>(*ownRank)};
                 });
  }

  Exchange at(std::int64_t rank, Cell handle, Time time) const {
    auto found = known_.upper_bound({rank, *handle, time});
    const bool isKnown = found != known_.begin() && (--found)->first >= std::tuple(rank, *handle, kNoTime);
    return isKnown ? found->second : Exchange();
  }

 private:
  std::map<std::tuple<std::int64_t, std::int64_t, Time>, Exchange> known_;
};

void readMpi(SqliteFile& file, CuptiTables& tables, TraceBuilder& builder,
             const std::function<ThreadId(Cell)>& threadOf) {
  CatalogBuilder& catalog = builder.catalog();
  file.forEach("MPI_RANKS", {"globalTid", "rank"}, [&](Cell tid, Cell rank) {
    const ThreadId thread = threadOf(tid);
    catalog.processes[catalog.threads[thread].process].rank = static_cast<int>(*rank);
  });
  const Communicators communicators(file, tables);
  std::map<std::int64_t, std::uint32_t> requests;
  // A call has a row for each of its requests or messages.
  std::set<std::pair<ThreadId, std::int64_t>> seen;
  for (const std::string_view table :
       {"MPI_COLLECTIVES_EVENTS", "MPI_P2P_EVENTS", "MPI_START_WAIT_EVENTS", "MPI_OTHER_EVENTS"}) {
    file.forEach(
        std::string(table),
        {"start", "end", "globalTid", "textId", "size", "remoteRank|rootRank", "tag", "commHandle", "requestHandle"},
        [&](Cell start, Cell end, Cell tid, Cell name, Cell bytes, Cell peer, Cell tag, Cell handle, Cell request) {
          const ThreadId thread = threadOf(tid);
          const TrackId track = catalog.threadTrack(TrackKind::Ranges, thread, kMpiRow);
          const Event call =
              tables.event(start, end, catalog.describe({.kind = EventKind::Range, .name = tables.string(name)}));
          const bool isFirstRow = seen.emplace(thread, *start).second;
          if (isFirstRow) builder.add(track, call);

          const std::string& text = tables.text(name);
          Exchange exchange =
              communicators.at(catalog.processes[catalog.threads[thread].process].rank, handle, call.start);
          exchange.start = call.start;
          exchange.kind = exchangeKindIn(text);
          if (exchange.kind == ExchangeKind::SendReceive)
            exchange.kind = isFirstRow ? ExchangeKind::Send : ExchangeKind::Receive;
          exchange.bytes = std::max<std::int64_t>(*bytes, 0);
          if (!peer.isNull() && *peer >= 0) exchange.peer = static_cast<std::int32_t>(*peer);
          if (!tag.isNull() && *tag >= 0) exchange.tag = static_cast<std::int32_t>(*tag);
          const bool ends = text.starts_with("MPI_Wait") || text.starts_with("MPI_Test");
          if (ends || text.starts_with("MPI_I")) exchange.stage = ends ? ExchangeStage::Ends : ExchangeStage::Begins;
          exchange.request = requests.try_emplace(*request, requests.size() + 1).first->second;
          if ((ends || exchange.kind != ExchangeKind::Other) && !text.ends_with("_init")) builder.add(track, exchange);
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
