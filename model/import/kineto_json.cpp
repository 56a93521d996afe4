// Chrome trace JSON as PyTorch's Kineto writes it, old and new, and as we export it.
#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include "model/import/importer.h"
#include "model/import/json_records.h"
#include "model/import/kineto_inputs.h"
#include "model/import/kineto_stacks.h"
#include "model/records/cupti_codes.h"
#include "model/records/error.h"
#include "model/records/frameworks.h"
#include "model/records/units.h"
#include "model/trace/correlation.h"

namespace kernlane {
namespace {

/// As our own export writes them.
constexpr std::pair<EventKind, TrackKind> kWaitKinds[] = {{EventKind::Join, TrackKind::Joins},
                                                          {EventKind::SystemCall, TrackKind::SystemCalls},
                                                          {EventKind::Runnable, TrackKind::Scheduling},
                                                          {EventKind::Asleep, TrackKind::Scheduling},
                                                          {EventKind::Spin, TrackKind::Spinning}};

std::uint32_t argument(const JsonRecord& record, std::string_view key) {
  return static_cast<std::uint32_t>(record.number(key, true).value_or(0));
}

std::array<std::uint32_t, 3> sidesOf(std::string_view list) {
  std::array<std::uint32_t, 3> sides{};
  std::size_t axis = 0;
  for (const std::string_view side : absl::StrSplit(list, ',')) {
    std::int64_t length = 0;
    if (axis == sides.size() || !parseScaled(side, 0, length)) break;
    sides[axis++] = static_cast<std::uint32_t>(length);
  }
  return sides;
}

class KinetoReader {
 public:
  explicit KinetoReader(const Import& import)
      : import_(import), builder_(import.builder), catalog_(builder_.catalog()), main_(catalog_.processes.add({})) {}

  void read() {
    TextFile file(import_.path);
    const std::optional<std::string> fault =
        readJsonRecords(file, [&](std::string_view section, const JsonRecord& record) {
          if (!section.empty() && section != "traceEvents") return readMetadata(section, record);
          if (!record.text("ph").empty() && ++events_ % 8192 == 0) import_.progress(file.done());
          readEvent(record);
        });
    if (events_ == 0)
      throw Error("it is JSON with no trace events{}",
                  fault ? ". " + *fault : ": export a trace with torch.profiler's export_chrome_trace");
    if (fault) {
      builder_.run().complete = false;
      builder_.run().warn(*fault + " The events before that point are shown.");
    }
    closeOpenEvents();
    placeEventsAtZero();
    applyNames();
    if (hasPython_) addPythonStacks(builder_, main_);
    for (const ProcessId id : catalog_.processes.ids()) {
      if (lateBase_ != 0 && id >= main_) builder_.shiftProcess(id, [this](Time) { return lateBase_; });
    }
  }

 private:
  using ThreadKey = std::pair<std::string, std::string>;

  void readMetadata(std::string_view section, const JsonRecord& record) {
    const auto count = [&](const char* key) { return static_cast<std::uint32_t>(record.number(key).value_or(0)); };
    if (section == "baseTimeNanoseconds") (events_ == 0 ? base_ : lateBase_) = record.number("value").value_or(0);
    if (section == "host_name") catalog_.processes[main_].host = record.text("value");
    if (section == "distributedInfo")
      catalog_.processes[main_].rank = static_cast<int>(record.number("rank").value_or(-1));
    if (section != "deviceProperties") return;
    const ProcessId owner = record.text("process").empty() ? main_ : process(record.text("process"));
    catalog_.devices[catalog_.device(owner, count("id"))] = {
        .process = owner,
        .ordinal = count("id"),
        .name = std::string(record.text("name")),
        .computeMajor = count("computeMajor"),
        .computeMinor = count("computeMinor"),
        .multiprocessors = count("numSms"),
        .warpsPerSm = count("maxThreadsPerMultiprocessor") / 32,
        .registersPerSm = count("regsPerMultiprocessor"),
        .registersPerBlock = count("regsPerBlock"),
        .sharedPerSm = count("sharedMemPerMultiprocessor"),
        .memoryBytes = static_cast<std::uint64_t>(record.number("totalGlobalMem").value_or(0))};
  }

  /// Kineto's GPU rows name no process: they belong to the first.
  ProcessId process(std::string_view pid) {
    const auto [entry, added] = processes_.try_emplace(std::string(pid), main_);
    if (!added) return entry->second;
    if (processes_.size() > 1) entry->second = catalog_.processes.add({});
    Process& process = catalog_.processes[entry->second];
    if (!absl::SimpleAtoi(pid, &process.pid)) process.name = pid;
    return entry->second;
  }

  ThreadId thread(const JsonRecord& record) {
    const bool isAway = !record.text("own tid", true).empty();  // our export has put it on a row where it nests
    const char* key = isAway ? "own tid" : "tid";
    const auto [entry, added] =
        threads_.try_emplace({std::string(record.text("pid")), std::string(record.text(key, isAway))});
    if (!added) return entry->second;
    const std::optional<std::int64_t> tid = record.number(key, isAway);
    const std::uint64_t number = !tid       ? (std::uint64_t{1} << 40) + threads_.size()
                                 : *tid < 0 ? static_cast<std::uint32_t>(*tid)
                                            : *tid;
    entry->second = catalog_.thread(process(entry->first.first), number);
    if (!tid) catalog_.threads[entry->second].name = entry->first.second;
    return entry->second;
  }

  void readEvent(const JsonRecord& record) {
    const std::string_view phase = record.text("ph");
    if (phase == "M") return readName(record);
    if (record.text("name") == "[memory]") return readTensorMemory(record);
    const std::string category = absl::AsciiStrToLower(record.text("cat"));
    if (phase != "X" && phase != "B" && phase != "E" && category != "mark") return;
    const std::optional<Time> start = record.number("ts", false, 3);
    const Event event{start ? base_ + *start : kTimeLimit,
                      record.number("dur", false, 3).value_or(0),
                      {},
                      argument(record, "correlation")};
    const bool isGpuWork = category == "kernel" || category.ends_with("memcpy") || category.ends_with("memset") ||
                           category == "migration" || category == "page_fault";
    // The length of GPU work may yet turn out to be wrong.
    if (isValidTime(event.start) && isValidTime(event.duration))
      latest_ = std::clamp(isGpuWork ? event.start : event.end(), latest_, kTimeLimit);
    if (isGpuWork) {
      readGpuWork(record, category, event);
    } else if (category == "cuda_sync") {
      readWait(record);
    } else if (category == "overhead" && record.text("pid") == "-1") {
      readOverhead(record, event);
    } else if (category != "trace" && category != "gpu_user_annotation" && category != "cuda_profiler_range" &&
               record.text("pid") != "-1") {
      readCpuWork(record, category, event);
    }
  }

  void readTensorMemory(const JsonRecord& record) {
    constexpr std::int64_t kCuda = 1;
    const std::optional<Time> time = record.number("ts", false, 3);
    if (!time || record.number("Device Type", true) != kCuda) return;
    const DeviceId device = catalog_.device(main_, argument(record, "Device Id"));
    for (const auto& [row, key] : {std::pair(kTensorsRow, "Total Allocated"), {kReservedRow, "Total Reserved"}}) {
      if (const std::optional<std::int64_t> bytes = record.number(key, true))
        builder_.add(catalog_.deviceTrack(TrackKind::TensorBytes, device, row), Sample{base_ + *time, *bytes});
    }
  }

  /// PyTorch writes a time of 0 where it lost the real one. In other files 0 is a time like any other.
  void add(TrackId track, const Event& event) {
    if (event.start == base_) return atZero_.push_back({track, event});
    if (isValidTime(event.start)) earliest_ = std::min(earliest_, event.start);
    builder_.add(track, event);
  }

  void placeEventsAtZero() {
    // A real trace does not stand still after its first instant for longer than it then runs, and for this long.
    constexpr Duration kLongestSilence = 60 * kSecond;
    const bool areLost = earliest_ != kTimeLimit && earliest_ - base_ > std::max(kLongestSilence, latest_ - earliest_);
    if (!areLost) {
      for (const auto& [track, event] : atZero_) builder_.add(track, event);
    }
    if (!areLost || atZero_.empty()) return;
    const TracePtr sofar = builder_.snapshot();
    Correlation correlation(*sofar);
    for (const auto& [track, event] : atZero_) {
      const TrackKey& key = sofar->key(track);
      const auto call = key.kind == TrackKind::Stream ? correlation.callWith(key.process, event.correlation, earliest_)
                                                      : std::nullopt;
      builder_.add(track, {call ? sofar->event(*call).end() : earliest_, 0,
                           catalog_.flagged(event.descriptor, kUntimed), event.correlation});
    }
    builder_.run().warn(fmt::format("The file has lost the times of {}: they are counted by name, with no duration.",
                                    countOf(std::ssize(atZero_), "event")));
  }

  /// Kineto does not say on which thread it was.
  void readOverhead(const JsonRecord& record, Event event) {
    const std::string_view name = record.text("name");
    event.descriptor = catalog_.describe({.kind = cupti::kindOfOverhead(name), .name = catalog_.intern(name)});
    add(catalog_.track({TrackKind::Overhead, main_}), event);
  }

  void readCpuWork(const JsonRecord& record, const std::string& category, Event event) {
    const ThreadId id = thread(record);
    std::string_view name = record.text("name");
    Descriptor descriptor{.kind = EventKind::Operator};
    TrackKind track = TrackKind::Ranges;
    std::string_view row = category == "python_function" ? kPythonRow : kOperatorsRow;
    hasPython_ |= row == kPythonRow;
    if (category.ends_with("runtime") || category == "cuda_driver") {
      descriptor = {.flags = static_cast<std::uint16_t>(category == "cuda_driver" ? kDriverApi : 0),
                    .result = argument(record, "result")};
      name = cupti::plainCallName(name);
      track = TrackKind::Calls;
      row = {};
    } else if (category == "user_annotation" || category == "mark") {
      descriptor.kind = category == "mark" ? EventKind::Mark : EventKind::Range;
      row = record.text("domain", true);
    } else if (category == "overhead" || category == "driver") {
      descriptor.kind = category == "driver" ? EventKind::DriverWork : EventKind::Overhead;
      track = TrackKind::Overhead;
      row = {};
    } else if (category == "function") {
      descriptor.kind = EventKind::Function;
      track = TrackKind::Stacks;
      row = {};
    } else if (const auto* wait = std::ranges::find(
                   kWaitKinds, category, [](const auto& kinds) { return std::string_view(kindName(kinds.first)); });
               wait != std::end(kWaitKinds)) {
      std::tie(descriptor.kind, track) = *wait;
      descriptor.otherTid = argument(record, "joined tid");
      row = {};
    }
    auto& open = open_[id];
    if (record.text("ph") == "E") {
      if (open.empty()) return;
      open.back().second.duration = event.start - open.back().second.start;
      builder_.add(open.back().first, open.back().second);
      return open.pop_back();
    }
    if (row == kOperatorsRow) descriptor.detail = catalog_.intern(inputsOf(record));
    const bool isRange = descriptor.kind == EventKind::Range || descriptor.kind == EventKind::Mark;
    if (!isRange) descriptor.name = catalog_.intern(name);
    event.descriptor = isRange ? catalog_.describeRange(descriptor, name) : catalog_.describe(descriptor);
    event = builder_.named(event, name);
    if (record.text("ph") == "B") return open.push_back({catalog_.threadTrack(track, id, row), event});
    add(catalog_.threadTrack(track, id, row), event);
  }

  void readGpuWork(const JsonRecord& record, const std::string& category, Event event) {
    const std::string_view name = record.text("name");
    const ProcessId owner = record.text("process", true).empty() ? main_ : process(record.text("process", true));
    Descriptor descriptor{.graphNode = static_cast<std::uint64_t>(record.number("graph node id", true).value_or(0))};
    descriptor.flags = argument(record, "flags") & (kUnfinished | kUntimed);
    if (category == "kernel" || category == "page_fault") {
      descriptor.kind = category == "kernel" ? EventKind::Kernel : EventKind::PageFault;
      descriptor.name = catalog_.intern(name);
      descriptor.faults = argument(record, "faults");
      descriptor.launch = {sidesOf(record.text("grid", true)), sidesOf(record.text("block", true)),
                           argument(record, "registers per thread"), argument(record, "shared memory")};
      event.descriptor = catalog_.describe(descriptor);
    } else {  // "Memcpy HtoD (Pageable -> Device)"
      descriptor.kind = category == "migration"        ? EventKind::Migration
                        : category.ends_with("memset") ? EventKind::Memset
                                                       : EventKind::Memcpy;
      descriptor.copy = copyKindIn(name);
      descriptor.source = name.find("->") == std::string_view::npos ? MemoryKind::Unknown
                                                                    : memoryKindNamed(name.substr(name.find('(') + 1));
      descriptor.destination = memoryKindNamed(name.substr(name.find_last_of("( ") + 1));
      descriptor.bytes = record.number("bytes", true).value_or(0);
      event.descriptor = catalog_.describeTransfer(descriptor);
    }
    const std::int64_t ordinal = record.number("device", true).value_or(record.number("pid").value_or(0));
    if (descriptor.kind == EventKind::Migration || descriptor.kind == EventKind::PageFault) {
      const DeviceId device = ordinal < 0 ? DeviceId::None : catalog_.device(owner, ordinal);
      return builder_.add(catalog_.track({.kind = TrackKind::UnifiedMemory,
                                          .process = owner,
                                          .device = device,
                                          .name = catalog_.descriptors[event.descriptor].name}),
                          event);
    }
    const std::int64_t stream = record.number("stream", true).value_or(record.number("tid").value_or(0));
    add(catalog_.streamTrack(catalog_.device(owner, ordinal), argument(record, "context"), stream), event);
  }

  void readWait(const JsonRecord& record) {
    const std::string_view kind = record.text("name");
    SyncRecord wait{SyncKind::StreamWait, main_, argument(record, "correlation"), argument(record, "stream")};
    if (kind == "Stream Sync") return builder_.add(wait);
    // The call that recorded the event stands for the event.
    const std::int64_t recordedBy = record.number("wait_on_cuda_event_record_corr_id", true).value_or(-1);
    if (kind != "Event Sync" && kind != "Stream Wait Event") return;
    wait.kind = kind == "Event Sync" ? SyncKind::EventWait : SyncKind::StreamWaitEvent;
    wait.event = recordedBy;
    builder_.add(wait);
    if (recordedBy < 0) return;
    builder_.add({SyncKind::EventRecord, main_, static_cast<std::uint32_t>(recordedBy),
                  argument(record, "wait_on_stream"), wait.event});
  }

  /// What began and never ended was still running when the trace stopped.
  void closeOpenEvents() {
    std::int64_t count = 0;
    for (const auto& [owner, open] : open_) {
      for (auto [track, event] : open) {
        builder_.add(track, {event.start, TimeRange{event.start, latest_}.length(),
                             catalog_.flagged(event.descriptor, kUnfinished), event.correlation});
        ++count;
      }
    }
    if (count > 0) builder_.run().warn(fmt::format("{} never ended.", countOf(count, "event")));
  }

  void readName(const JsonRecord& record) {
    const std::string pid(record.text("pid"));
    if (record.text("name") == "process_name") processNames_[pid] = record.text("name", true);
    if (record.text("name") == "thread_name")
      threadNames_[{pid, std::string(record.text("tid"))}] = record.text("name", true);
  }

  /// GPU rows are named in the same way, so only names of what turned out to be on the CPU are taken.
  void applyNames() {
    for (const auto& [pid, id] : processes_) {
      if (processNames_.contains(pid)) catalog_.processes[id].name = processNames_[pid];
    }
    for (const auto& [key, id] : threads_) {
      if (threadNames_.contains(key)) catalog_.threads[id].name = threadNames_[key];
    }
  }

  const Import& import_;
  TraceBuilder& builder_;
  CatalogBuilder& catalog_;
  ProcessId main_;
  std::map<std::string, ProcessId> processes_;
  std::map<ThreadKey, ThreadId> threads_;
  std::map<std::string, std::string> processNames_;
  std::map<ThreadKey, std::string> threadNames_;
  std::map<ThreadId, std::vector<std::pair<TrackId, Event>>> open_;
  std::vector<cupti::PlacedEvent> atZero_;
  std::int64_t events_ = 0;
  Time earliest_ = kTimeLimit;
  Time latest_ = -kTimeLimit;
  Time base_ = 0;
  Time lateBase_ = 0;
  bool hasPython_ = false;
};

bool recognise(const std::filesystem::path& path, std::string_view /*head*/) {
  std::string text = TextFile(path).read(4096);
  std::erase_if(text, absl::ascii_isspace);
  return text.starts_with("{\"") || text.starts_with("[{");
}

}  // namespace

extern const Importer kKinetoImporter{"chrome-json", recognise,
                                      [](const Import& import) { KinetoReader(import).read(); }};

}  // namespace kernlane
