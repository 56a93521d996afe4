#include "model/import/nvprof_database.h"

#include <fmt/format.h>

#include <cstring>

#include "model/import/cupti_tables.h"
#include "model/import/importer.h"
#include "model/import/nvprof_measurements.h"
#include "model/records/cupti_codes.h"
#include "model/records/frameworks.h"
#include "model/records/units.h"

namespace kernlane {
namespace {

struct CallName {
  std::uint32_t id;
  const char* name;
};

constexpr CallName kRuntimeCalls[] = {
#include "model/import/runtime_calls.inc"
};
constexpr CallName kDriverCalls[] = {
#include "model/import/driver_calls.inc"
};

// CUpti_ActivityObjectKind
constexpr std::int64_t kProcess = 1;
constexpr std::int64_t kThread = 2;
constexpr std::int64_t kStream = 5;

// CUpti_ActivityFlag
constexpr std::int64_t kInstant = 1;
constexpr std::int64_t kRangeStart = 2;
constexpr std::int64_t kRangeEnd = 4;

/// An object's id is three words: pid and thread, or device, context and stream.
std::array<std::uint32_t, 3> wordsOf(Cell objectId) {
  std::array<std::uint32_t, 3> words{};
  objectId.bytes().copy(reinterpret_cast<char*>(words.data()), sizeof words);
  return words;
}

class NvprofReader {
 public:
  NvprofReader(SqliteFile& file, TraceBuilder& builder)
      : file_(file),
        builder_(builder),
        catalog_(builder.catalog()),
        process_(catalog_.processes.add({})),
        tables_(file, builder, "StringTable", {[this](Cell) { return process_; }}) {}

  void read() {
    readFacts();
    readCalls("RUNTIME", kRuntimeCalls, 0);
    readCalls("DRIVER", kDriverCalls, kDriverApi);
    tables_.readGpuWork();
    tables_.readSynchronisation();
    readMarkers();
    readUnifiedMemory();
    readOverhead();
    readOpenAcc();
    readOpenMp();
    readNvprofMeasurements(file_, tables_, builder_.run());
    Unread unread;
    file_.countUnread(unread);
    unread.writeTo(builder_.run());
  }

 private:
  static std::string table(std::string_view kind) { return CuptiTables::table(kind); }
  Process& process() { return catalog_.processes[process_]; }
  ThreadId thread(std::uint32_t tid) { return catalog_.thread(process_, tid); }

  void readFacts() {
    file_.forEach("Version", {"version"},
                  [&](Cell version) { builder_.run().properties["File version"] = std::to_string(*version); });
    tables_.readDevices(
        table("DEVICE"), "id", "isCudaVisible",
        [&](Cell id, Cell visible) {
          return visible.isNull() || *visible != 0 ? std::vector{catalog_.device(process_, id.u32())}
                                                   : std::vector<DeviceId>();
        },
        true);
    file_.forEach(table("STREAM"), {"streamId", "flag", "priority"}, [&](Cell number, Cell flag, Cell priority) {
      process().streams[number.u32()] = {"", cupti::streamKind(*flag), static_cast<int>(*priority)};
    });
    file_.forEach(table("CONTEXT"), {"nullStreamId"},
                  [&](Cell number) { process().streams[number.u32()].kind = StreamKind::LegacyDefault; });
    file_.forEach(table("NAME"), {"objectKind", "objectId", "name"}, [&](Cell kind, Cell id, Cell name) {
      const auto words = wordsOf(id);
      if (*kind == kThread) catalog_.threads[thread(words[1])].name = tables_.text(name);
      if (*kind == kStream) process().streams[words[2]].name = tables_.text(name);
      if (*kind != kProcess) return;
      process().pid = words[0];
      process().name = tables_.text(name);
    });
  }

  void readCalls(const char* kind, std::span<const CallName> known, std::uint16_t flags) {
    const auto describe = [&](std::uint32_t call, std::uint32_t result) {
      const auto found = std::ranges::find(known, call, &CallName::id);
      const std::string name = found != known.end()
                                   ? std::string(cupti::plainCallName(found->name))
                                   : fmt::format("{} call {}", flags == 0 ? "Runtime" : "Driver", call);
      return catalog_.describe({.flags = flags, .name = catalog_.intern(name), .result = result});
    };
    std::unordered_map<std::uint64_t, DescriptorId> described;
    file_.forEach(table(kind), {"start", "end", "cbid", "threadId", "correlationId", "returnValue"},
                  [&](Cell start, Cell end, Cell call, Cell tid, Cell id, Cell result) {
                    const auto [entry, isNew] = described.try_emplace(std::uint64_t{result.u32()} << 32 | call.u32());
                    if (isNew) entry->second = describe(call.u32(), result.u32());
                    tables_.addCall(thread(tid.u32()), tables_.event(start, end, entry->second, id.u32()));
                  });
  }

  /// Each end of a range is a row of its own, and the rows come in any order.
  void readMarkers() {
    struct Half {
      TrackId track{};
      std::string_view name;
      Time start = kNoTime;
      Time end = kNoTime;
    };
    std::map<std::int64_t, Half> open;
    Time latest = tables_.endOfCalls();
    const auto add = [&](const Half& range, EventKind kind, std::uint16_t flags) {
      const DescriptorId descriptor = catalog_.describeRange({.kind = kind, .flags = flags}, range.name);
      builder_.add(range.track, builder_.named({range.start, range.end - range.start, descriptor}, range.name));
    };
    file_.forEach(table("MARKER"), {"flags", "timestamp", "id", "objectId", "name", "domain"},
                  [&](Cell flags, Cell timestamp, Cell id, Cell object, Cell name, Cell domain) {
                    const Time time = tables_.time(timestamp);
                    latest = std::max(latest, time);
                    Half& range = open[*id];
                    if ((*flags & kRangeEnd) == 0) {
                      range = {
                          catalog_.threadTrack(TrackKind::Ranges, thread(wordsOf(object)[1]), tables_.text(domain)),
                          tables_.text(name), time, range.end};
                    }
                    if ((*flags & kRangeStart) == 0) range.end = time;
                    if (range.start == kNoTime || range.end == kNoTime) return;
                    add(range, (*flags & kInstant) != 0 ? EventKind::Mark : EventKind::Range, 0);
                    open.erase(*id);
                  });
    std::erase_if(open, [](const auto& entry) { return entry.second.start == kNoTime; });
    for (const auto& [id, range] : open)
      add({range.track, range.name, range.start, latest}, EventKind::Range, kUnfinished);
    if (!open.empty()) builder_.run().warn(fmt::format("{} never ended.", countOf(std::ssize(open), "NVTX range")));
  }

  void readUnifiedMemory() {
    file_.forEach(table("UNIFIED_MEMORY_COUNTER"), {"counterKind", "value", "start", "end", "srcId", "dstId"},
                  [&](Cell kind, Cell value, Cell start, Cell end, Cell source, Cell destination) {
                    const auto [track, event] =
                        cupti::placeUnifiedMemory(catalog_, process_,
                                                  {*kind, static_cast<std::uint64_t>(*value), tables_.time(start),
                                                   tables_.time(end), source.u32(), destination.u32()});
                    builder_.add(track, event);
                  });
  }

  void readOverhead() {
    file_.forEach(table("OVERHEAD"), {"start", "end", "overheadKind", "objectKind", "objectId"},
                  [&](Cell start, Cell end, Cell kind, Cell objectKind, Cell object) {
                    const TrackKey key{TrackKind::Overhead, process_,
                                       *objectKind == kThread ? thread(wordsOf(object)[1]) : ThreadId::None};
                    builder_.add(catalog_.track(key),
                                 tables_.event(start, end, cupti::describeOverhead(catalog_, *kind)));
                  });
  }

  void addConstruct(std::string_view row, Cell tid, Cell start, Cell end, const std::string& name,
                    const std::string& detail) {
    const Descriptor construct{
        .kind = EventKind::Operator, .name = catalog_.intern(name), .detail = catalog_.intern(detail)};
    builder_.add(catalog_.threadTrack(TrackKind::Ranges, thread(tid.u32()), row),
                 tables_.event(start, end, catalog_.describe(construct)));
  }

  void readOpenAcc() {
    constexpr std::array kNames{"event",
                                "device_init",
                                "device_shutdown",
                                "runtime_shutdown",
                                "enqueue_launch",
                                "enqueue_upload",
                                "enqueue_download",
                                "wait",
                                "implicit_wait",
                                "compute_construct",
                                "update",
                                "enter_data",
                                "exit_data",
                                "create",
                                "delete",
                                "alloc",
                                "free"};
    for (const char* kind : {"OPENACC_DATA", "OPENACC_LAUNCH", "OPENACC_OTHER"}) {
      file_.forEach(table(kind), {"start", "end", "cuThreadId", "eventKind", "srcFile", "lineNo", "funcName"},
                    [&](Cell start, Cell end, Cell tid, Cell what, Cell file, Cell line, Cell function) {
                      std::string name = fmt::format("acc_{}", kNames[what.u32() < kNames.size() ? what.u32() : 0]);
                      const std::string source = std::filesystem::path(tables_.text(file)).filename().string();
                      if (!source.empty()) name += fmt::format("@{}:{}", source, *line);
                      addConstruct("OpenACC", tid, start, end, name, tables_.text(function));
                    });
    }
  }

  void readOpenMp() {
    constexpr std::array kNames{"omp_event", "omp_parallel",     "omp_task",         "omp_thread",
                                "omp_idle",  "omp_wait_barrier", "omp_wait_taskwait"};
    file_.forEach(table("OPENMP"), {"start", "end", "cuThreadId", "eventKind"},
                  [&](Cell start, Cell end, Cell tid, Cell what) {
                    addConstruct(kOpenMpRow, tid, start, end, kNames[what.u32() < kNames.size() ? what.u32() : 0], "");
                  });
  }

  SqliteFile& file_;
  TraceBuilder& builder_;
  CatalogBuilder& catalog_;
  ProcessId process_;
  CuptiTables tables_;
};

bool recogniseNvprof(const std::filesystem::path& path, std::string_view head) {
  return SqliteFile::isDatabaseWith(path, head, "StringTable");
}

void readNvprof(const Import& import) {
  SqliteFile file(import.path, import.progress);
  readNvprofDatabase(file, import.builder);
}

}  // namespace

void readNvprofDatabase(SqliteFile& file, TraceBuilder& builder) { NvprofReader(file, builder).read(); }

extern const Importer kNvprofImporter{"nvprof", recogniseNvprof, readNvprof};

}  // namespace kernlane
