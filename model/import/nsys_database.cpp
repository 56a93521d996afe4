// Nsight Systems: its SQLite exports, and its own reports by way of `nsys export`.
#include <fmt/format.h>

#include "model/import/cupti_tables.h"
#include "model/import/importer.h"
#include "model/import/nsys_libraries.h"
#include "model/import/nsys_samples.h"
#include "model/import/nsys_waits.h"
#include "model/records/cupti_codes.h"
#include "model/records/error.h"
#include "model/records/units.h"
#include "model/system/subprocess.h"
#include "model/system/temporary_folder.h"

namespace kernlane {
namespace {

Time sessionStart(SqliteFile& file) {
  Time start = 0;
  file.forEach("TARGET_INFO_SESSION_START_TIME", {"utcEpochNs"},
               [&](Cell time) { start = isValidTime(*time) ? *time : 0; });
  return start;
}

class NsysReader {
 public:
  NsysReader(SqliteFile& file, TraceBuilder& builder)
      : file_(file),
        builder_(builder),
        catalog_(builder.catalog()),
        tables_(file, builder, "StringIds",
                {[this](Cell globalPid) { return process(pidOf(globalPid)); }, 0, sessionStart(file)}) {}

  void read() {
    readCalls();
    tables_.readGpuWork();
    tables_.readSynchronisation();
    readNvtx();
    readNsysLibraries(file_, tables_, builder_, [this](Cell tid) { return thread(tid); });
    readOverhead();
    readMemory();
    readWaitsAndSamples();
    readNames();
    readDevices();
    file_.countUnread(unread_);
    unread_.writeTo(builder_.run());
  }

 private:
  static std::uint32_t pidOf(Cell global) { return *global >> 24 & 0xffffff; }
  static std::uint32_t tidOf(Cell global) { return *global & 0xffffff; }

  ProcessId process(std::uint32_t pid) {
    const auto [entry, added] = processes_.try_emplace(pid);
    if (added) entry->second = catalog_.processes.add({.pid = pid});
    return entry->second;
  }

  /// The file lists the whole machine's processes; only those that did something are kept.
  Process* known(std::uint32_t pid) {
    return processes_.contains(pid) ? &catalog_.processes[processes_[pid]] : nullptr;
  }
  ThreadId thread(Cell globalTid) { return catalog_.thread(process(pidOf(globalTid)), tidOf(globalTid)); }

  void readCalls() {
    constexpr std::int64_t kRepeatedWithCallChain = 67;
    file_.forEach(CuptiTables::table("RUNTIME"),
                  {"start", "end", "eventClass", "globalTid", "correlationId", "nameId", "returnValue"},
                  [&](Cell start, Cell end, Cell eventClass, Cell tid, Cell id, Cell nameId, Cell result) {
                    if (*eventClass == kRepeatedWithCallChain) return;
                    const std::string_view name = cupti::plainCallName(tables_.text(nameId));
                    const Descriptor call{
                        .flags = static_cast<std::uint16_t>(name.starts_with("cuda") ? 0 : kDriverApi),
                        .name = catalog_.intern(name),
                        .result = result.u32()};
                    tables_.addCall(thread(tid), tables_.event(start, end, catalog_.describe(call), id.u32()));
                  });
  }

  void readNvtx() {
    enum : std::int64_t {
      kCategory = 33,
      kMark = 34,
      kThreadName = 39,
      kPushPop = 59,
      kStartEnd = 60,
      kDomain = 75,
      kDomainEnd = 76
    };
    const auto textOf = [&](Cell text, Cell id) {
      return text.isNull() ? std::string_view(tables_.text(id)) : text.bytes();
    };
    std::map<std::pair<std::uint32_t, std::int64_t>, std::string> domains;
    Time latest = tables_.endOfCalls();
    file_.forEach("NVTX_EVENTS", {"eventType", "globalTid", "domainId", "text", "textId", "start", "end"},
                  [&](Cell type, Cell tid, Cell domain, Cell text, Cell textId, Cell start, Cell end) {
                    if (*type == kDomain) domains[{pidOf(tid), *domain}] = textOf(text, textId);
                    if (*type == kThreadName) catalog_.threads[thread(tid)].name = textOf(text, textId);
                    latest = std::max({latest, tables_.time(start), tables_.time(end)});
                  });
    file_.forEach(
        "NVTX_EVENTS",
        {"eventType", "globalTid", "domainId", "text", "textId", "start", "end", "int64Value", "uint64Value"},
        [&](Cell type, Cell tid, Cell domain, Cell text, Cell textId, Cell start, Cell end, Cell signedValue,
            Cell unsignedValue) {
          if (*type == kCategory || *type == kThreadName || *type == kDomain || *type == kDomainEnd) return;
          if (*type != kMark && *type != kPushPop && *type != kStartEnd)
            return unread_.add(fmt::format("NVTX events of type {}", *type));
          const bool isOpen = *type != kMark && end.isNull();
          const Descriptor range{.kind = *type == kMark ? EventKind::Mark : EventKind::Range,
                                 .flags = static_cast<std::uint16_t>(isOpen ? kUnfinished : 0)};
          const std::string name(textOf(text, textId));
          Event event = builder_.named(
              tables_.event(start, end.isNull() ? start : end, catalog_.describeRange(range, name)), name);
          if (isOpen) event.duration = latest - event.start;
          const TrackId track = catalog_.threadTrack(TrackKind::Ranges, thread(tid), domains[{pidOf(tid), *domain}]);
          builder_.add(track, event);
          if (const Cell payload = signedValue.isNull() ? unsignedValue : signedValue; !payload.isNull())
            builder_.add(track, Argument{event.start, event.descriptor, catalog_.intern("Payload"), *payload});
        });
  }

  void readOverhead() {
    for (const std::string& table : {std::string("PROFILER_OVERHEAD"), CuptiTables::table("OVERHEAD")}) {
      file_.forEach(table, {"start", "end", "globalTid", "nameId"}, [&](Cell start, Cell end, Cell tid, Cell nameId) {
        if (known(pidOf(tid)) == nullptr) return;
        const std::string& name = tables_.text(nameId);
        const Descriptor overhead{.kind = cupti::kindOfOverhead(name), .name = catalog_.intern(name)};
        builder_.add(catalog_.threadTrack(TrackKind::Overhead, thread(tid)),
                     tables_.event(start, end, catalog_.describe(overhead)));
      });
    }
  }

  /// Only those of threads that used CUDA or NVTX, and cut to the trace: the rest explain nothing that it shows.
  void readWaitsAndSamples() {
    if (file_.rowsIn("OSRT_API") + file_.rowsIn("SCHED_EVENTS") + file_.rowsIn("COMPOSITE_EVENTS") == 0) return;
    const TracePtr sofar = builder_.snapshot();
    std::map<std::pair<std::uint32_t, std::uint64_t>, ThreadId> active;
    for (const ThreadId id : sofar->activeThreads()) {
      const Thread& thread = catalog_.threads[id];
      if (known(catalog_.processes[thread.process].pid) == &catalog_.processes[thread.process])
        active[{catalog_.processes[thread.process].pid, thread.tid}] = id;
    }
    const auto threadOf = [&](Cell tid) {
      const auto found = active.find({pidOf(tid), tidOf(tid)});
      return found != active.end() ? found->second : ThreadId::None;
    };
    readNsysWaits(file_, tables_, builder_, sofar->sources.back().span, threadOf);
    readNsysSamples(file_, tables_, builder_, sofar->sources.back().span, threadOf, unread_);
  }

  void readMemory() {
    file_.forEach(
        "CUDA_GPU_MEMORY_USAGE_EVENTS", {"start", "globalPid", "deviceId", "bytes", "memKind", "memoryOperationType"},
        [&](Cell time, Cell pid, Cell device, Cell bytes, Cell kind, Cell isRelease) {
          if ((*kind != 2 && *kind != 3) || !isValidTime(*bytes)) return;  // device memory and arrays
          builder_.add(catalog_.deviceTrack(TrackKind::Allocations, catalog_.device(process(pidOf(pid)), device.u32())),
                       Sample{tables_.time(time), *isRelease != 0 ? -*bytes : *bytes});
        });
    file_.forEach("CUDA_UM_GPU_PAGE_FAULT_EVENTS", {"start", "end", "globalPid", "deviceId", "numberOfPageFaults"},
                  [&](Cell start, Cell end, Cell pid, Cell device, Cell count) {
                    const auto [track, event] = cupti::placeUnifiedMemory(
                        catalog_, process(pidOf(pid)),
                        {cupti::kGpuFaults, count.u32(), tables_.time(start), tables_.time(end), device.u32()});
                    builder_.add(track, event);
                  });
    file_.forEach("CUDA_UM_CPU_PAGE_FAULT_EVENTS", {"start", "globalPid"}, [&](Cell time, Cell pid) {
      const auto [track, event] =
          cupti::placeUnifiedMemory(catalog_, process(pidOf(pid)), {cupti::kCpuFault, 1, tables_.time(time)});
      builder_.add(track, event);
    });
  }

  void readNames() {
    file_.forEach("PROCESSES", {"pid", "name"}, [&](Cell pid, Cell name) {
      if (Process* process = known(pid.u32())) process->name = name.bytes();
    });
    file_.forEach("ThreadNames", {"globalTid", "nameId"}, [&](Cell tid, Cell nameId) {
      const Process* process = known(pidOf(tid));
      if (process == nullptr) return;
      // A thread inherits its creator's name, which then tells nothing apart.
      const bool isInherited = tidOf(tid) != process->pid && process->name.starts_with(tables_.text(nameId));
      if (std::string& name = catalog_.threads[thread(tid)].name; name.empty() && !isInherited)
        name = tables_.text(nameId);
    });
    file_.forEach("TARGET_INFO_CUDA_STREAM", {"processId", "streamId", "flag", "priority"},
                  [&](Cell pid, Cell number, Cell flag, Cell priority) {
                    if (Process* process = known(pid.u32()))
                      process->streams[number.u32()] = {"", cupti::streamKind(*flag), static_cast<int>(*priority)};
                  });
    for (const char* table : {"TARGET_INFO_CUDA_NULL_STREAM", "TARGET_INFO_CUDA_CONTEXT_INFO"}) {
      file_.forEach(table, {"processId", "nullStreamId|streamId"}, [&](Cell pid, Cell number) {
        if (Process* process = known(pid.u32())) process->streams[number.u32()].kind = StreamKind::LegacyDefault;
      });
    }
  }

  void readDevices() {
    std::map<std::int64_t, std::vector<DeviceId>> byGpu;
    file_.forEach("TARGET_INFO_CUDA_DEVICE", {"gpuId", "cudaId", "pid"}, [&](Cell gpu, Cell ordinal, Cell pid) {
      if (known(pid.u32()) != nullptr) byGpu[*gpu].push_back(catalog_.device(process(pid.u32()), ordinal.u32()));
    });
    const bool isMapped = !byGpu.empty();
    const auto inEveryProcess = [&](Cell ordinal) {
      std::vector<DeviceId> devices;
      devices.reserve(processes_.size());
      for (const auto& entry : processes_) devices.push_back(catalog_.device(entry.second, ordinal.u32()));
      return devices;
    };
    tables_.readDevices(
        "TARGET_INFO_GPU", "id|deviceId", "cuDevice|id|deviceId",
        [&](Cell gpu, Cell ordinal) {
          if (!isMapped && !ordinal.isNull()) byGpu[*gpu] = inEveryProcess(ordinal);
          return byGpu[*gpu];
        },
        false);
    tables_.readDevices(
        "TARGET_INFO_CUDA_GPU", "deviceId", "pid", [&](Cell ordinal, Cell) { return inEveryProcess(ordinal); }, false);
    readGpuMetrics(byGpu);
  }

  /// They are the whole GPU's, and are shown with the first process that used it.
  void readGpuMetrics(const std::map<std::int64_t, std::vector<DeviceId>>& byGpu) {
    constexpr std::int64_t kGpuInTypeId = 0xff;
    if (file_.rowsIn("GPU_METRICS") == 0) return;
    const TimeRange span = builder_.snapshot()->sources.back().span;
    std::map<std::pair<std::int64_t, std::int64_t>, TrackId> tracks;
    file_.forEach("TARGET_INFO_GPU_METRICS", {"typeId", "metricId", "metricName"}, [&](Cell type, Cell id, Cell name) {
      if (const auto gpu = byGpu.find(*type & kGpuInTypeId); gpu != byGpu.end() && !gpu->second.empty())
        tracks[{*type, *id}] = catalog_.deviceTrack(TrackKind::Counter, gpu->second.front(), name.bytes());
    });
    file_.forEach("GPU_METRICS", {"typeId", "metricId", "timestamp", "value"},
                  [&](Cell type, Cell id, Cell time, Cell value) {
                    const auto track = tracks.find({*type, *id});
                    if (track == tracks.end() || !span.contains(tables_.time(time)))
                      return unread_.add("GPU metrics of other GPUs or times than the program's");
                    builder_.add(track->second, Sample{tables_.time(time), *value});
                  });
  }

  SqliteFile& file_;
  TraceBuilder& builder_;
  CatalogBuilder& catalog_;
  std::map<std::uint32_t, ProcessId> processes_;
  CuptiTables tables_;
  Unread unread_;
};

void readExport(const Import& import) {
  SqliteFile file(import.path, import.progress);
  NsysReader(file, import.builder).read();
}

void readReport(const Import& import) {
  const TemporaryFolder folder;
  const std::filesystem::path converted = folder.path() / "report.sqlite";
  const auto command = [&](const std::filesystem::path& output) {
    return std::vector<std::string>{"nsys",
                                    "export",
                                    "--type",
                                    "sqlite",
                                    "--output",
                                    output.string(),
                                    std::filesystem::absolute(import.path).string()};
  };
  const std::optional<int> status = runQuietly(command(converted), [&] { import.progress(0); });
  if (status != 0 || !std::filesystem::exists(converted)) {
    throw Error("it is an Nsight Systems report, a closed format{}: run {} and open the result",
                status ? " that the nsys on the PATH could not convert" : "",
                shellCommand(command(import.path.filename().replace_extension(".sqlite"))));
  }
  readExport({converted, import.builder, import.progress});
}

}  // namespace

extern const Importer kNsysImporter{"nsys",
                                    [](const std::filesystem::path& path, std::string_view head) {
                                      return SqliteFile::isDatabaseWith(path, head, "StringIds");
                                    },
                                    readExport};

extern const Importer kNsysReportImporter{"nsys",
                                          [](const std::filesystem::path&, std::string_view head) {
                                            return head.starts_with("NVIDIA Tegra Profiler Report");
                                          },
                                          readReport};

}  // namespace kernlane
