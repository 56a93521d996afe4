// Uses Kineto's categories and arguments, so that tools made for PyTorch's traces read it, and so do we.
#include <fmt/ranges.h>

#include <set>

#include "model/export/export_trace.h"
#include "model/export/nesting_rows.h"
#include "model/export/table_output.h"
#include "model/trace/correlation.h"
#include "model/trace/lane_merge.h"

namespace kernlane {
namespace {

std::string microseconds(Duration time) {
  return fmt::format("{}{}.{:03}", time < 0 ? "-" : "", std::abs(time) / 1000, std::abs(time) % 1000);
}

const char* categoryOf(const Descriptor& descriptor) {
  switch (descriptor.kind) {
    case EventKind::Call: return descriptor.has(kDriverApi) ? "cuda_driver" : "cuda_runtime";
    case EventKind::Memcpy: return "gpu_memcpy";
    case EventKind::Memset: return "gpu_memset";
    case EventKind::Range: return "user_annotation";
    case EventKind::Operator: return "cpu_op";
    default: return kindName(descriptor.kind);
  }
}

std::string argumentsOf(const Descriptor& descriptor) {
  const LaunchShape& launch = descriptor.launch;
  std::string text;
  if (launch.threadsPerBlock() != 0) {
    text = fmt::format(R"(,"grid":{},"block":{},"registers per thread":{},"shared memory":{})", launch.grid,
                       launch.block, launch.registers, launch.staticShared + launch.dynamicShared);
  }
  const std::pair<const char*, std::uint64_t> numbers[] = {
      {"bytes", descriptor.bytes},         {"result", descriptor.result},
      {"faults", descriptor.faults},       {"graph node id", descriptor.graphNode},
      {"joined tid", descriptor.otherTid}, {"flags", descriptor.flags & ~(kDriverApi | kOwnName)}};
  for (const auto& [key, value] : numbers) text += value != 0 ? fmt::format(R"(,"{}":{})", key, value) : "";
  return text;
}

bool isThreadsOwn(const TrackKey& key) { return key.thread != ThreadId::None && !key.isAmbient(); }

class ChromeWriter {
 public:
  ChromeWriter(const Analysis& analysis, std::ostream& out)
      : analysis_(analysis), trace_(analysis.trace()), catalog_(trace_.catalog), out_(out) {
    std::set<std::uint32_t> taken;
    for (const Process& process : catalog_.processes) {
      pids_.push_back(taken.insert(process.pid).second ? process.pid : kSpareIds + pids_.size());
    }
  }

  void write() {
    out_ << fmt::format(R"({{"displayTimeUnit":"ns","baseTimeNanoseconds":{},"traceEvents":[)", trace_.span.begin);
    separator_ = "\n";
    nameRow("process_name", R"("pid":-1)", "Kernlane");  // so that an empty trace is still a trace
    for (const ProcessId id : catalog_.processes.ids())
      nameRow("process_name", fmt::format(R"("pid":{})", pids_[id]), catalog_.processes[id].name);
    for (const Gpu& gpu : trace_.gpus)
      nameRow("process_name", fmt::format(R"("pid":{})", gpuPid(gpu.device)), gpu.label);
    for (const std::vector<TrackId>& tracks : groupTracks()) writeGroup(tracks);
    for (const TrackKind kind : {TrackKind::Counter, TrackKind::TensorBytes}) {
      for (const TrackId track : trace_.tracksOf(kind)) writeReadings(track);
    }
    writeArrows();
    out_ << "\n],\"deviceProperties\":[";
    separator_ = "\n";
    for (const Device& device : catalog_.devices) {
      put(R"("id":{},"process":{},"name":{},"computeMajor":{},"computeMinor":{},"numSms":{},"totalGlobalMem":{})",
          device.ordinal, pids_[device.process], jsonString(device.name), device.computeMajor, device.computeMinor,
          device.multiprocessors, device.memoryBytes);
    }
    out_ << "]}\n";
  }

 private:
  static constexpr std::uint64_t kSpareIds = 1 << 23;  // past Linux's largest pid

  template <class... Args>
  void put(fmt::format_string<Args...> members, Args&&... args) {
    out_ << std::exchange(separator_, ",\n") << '{' << fmt::format(members, std::forward<Args>(args)...) << '}';
  }

  void nameRow(const char* what, const std::string& row, const std::string& name) {
    if (!name.empty()) put(R"("ph":"M","name":"{}",{},"args":{{"name":{}}})", what, row, jsonString(name));
  }

  std::uint64_t gpuPid(DeviceId device) const { return 2 * kSpareIds + indexOf(trace_.gpuIds[device]); }
  std::string at(Time time) const { return microseconds(time - trace_.span.begin); }

  /// What a thread does shares its row. What the system or a sample says of it does not nest with that.
  std::vector<std::vector<TrackId>> groupTracks() const {
    std::vector<std::vector<TrackId>> groups;
    std::map<ThreadId, std::size_t> threadGroups;
    for (const TrackId track : trace_.tracks.ids()) {
      const TrackKey& key = trace_.key(track);
      // The stacks hold the hotspots, and live tensors are nothing that a thread does.
      if (trace_.tracks[track].lanes.empty() || key.kind == TrackKind::Hotspots || key.kind == TrackKind::LiveTensors)
        continue;
      const std::size_t group =
          isThreadsOwn(key) ? threadGroups.try_emplace(key.thread, groups.size()).first->second : groups.size();
      groups.resize(std::max(groups.size(), group + 1));
      groups[group].push_back(track);
    }
    return groups;
  }

  std::string openRow(TrackId track, std::size_t number) {
    const TrackKey& key = trace_.key(track);
    const std::uint64_t pid = key.device != DeviceId::None ? gpuPid(key.device) : pids_[key.process];
    const bool isThread = key.thread != ThreadId::None;
    if (isThread && namedThreads_.insert(key.thread).second) {
      const Thread& thread = catalog_.threads[key.thread];
      nameRow("thread_name", fmt::format(R"("pid":{},"tid":{})", pid, thread.tid), thread.name);
    }
    if (isThreadsOwn(key) && number == 0)
      return fmt::format(R"("pid":{},"tid":{})", pid, catalog_.threads[key.thread].tid);
    std::string row = fmt::format(R"("pid":{},"tid":{})", pid, kSpareIds + spareRows_++);
    const std::string name = isThreadsOwn(key)                 ? catalog_.threads[key.thread].label()
                             : isThread                        ? trace_.placeLabel(track)
                             : key.kind == TrackKind::Stream   ? trace_.streamLabel(track)
                             : key.kind == TrackKind::Overhead ? "Profiler"
                                                               : catalog_.strings[key.name];
    nameRow("thread_name", row, number == 0 ? name : fmt::format("{} ({})", name, number + 1));
    return row;
  }

  std::string placeOf(const TrackKey& key) const {
    if (key.kind == TrackKind::Stream || key.kind == TrackKind::UnifiedMemory) {
      return fmt::format(R"(,"process":{},"device":{},"context":{},"stream":{})", pids_[key.process],
                         key.device == DeviceId::None ? -1 : std::int64_t{catalog_.devices[key.device].ordinal},
                         key.context, key.stream);
    }
    return key.name != StringId::Empty ? R"(,"domain":)" + jsonString(catalog_.strings[key.name]) : "";
  }

  const std::string& describe(const Event& event) {
    const Descriptor& descriptor = trace_.descriptor(event);
    std::string& text = described_[event.descriptor];
    if (!text.empty() && !descriptor.has(kOwnName)) return text;
    std::string name(trace_.wholeName(event));
    if (descriptor.source != MemoryKind::Unknown)
      name += fmt::format(" ({} -> {})", memoryName(descriptor.source), memoryName(descriptor.destination));
    return text = fmt::format(R"("ph":"{}","cat":"{}","name":{})", descriptor.kind == EventKind::Mark ? "i" : "X",
                              categoryOf(descriptor), jsonString(name));
  }

  void writeGroup(const std::vector<TrackId>& tracks) {
    std::vector rows{openRow(tracks.front(), 0)};
    std::map<TrackId, std::string> places;
    for (const TrackId track : tracks) {
      rows_[track] = rows.front();
      places[track] = placeOf(trace_.key(track));
    }
    NestingRows nesting;
    for (LaneMerge events(trace_, tracks, analysis_.scope().range); !events.done(); events.advance()) {
      const EventRef ref = events.ref();
      const Event& event = events.event();
      const TrackKey& key = trace_.key(ref.track);
      if (ref.index % 4096 == 0) analysis_.stopIfAsked();
      const std::size_t row = nesting.place(event.span());
      if (row == rows.size()) rows.push_back(openRow(ref.track, row));
      if (row > 0 && trace_.correlationId(event) != 0) displaced_[ref] = rows[row];
      const bool isAwayFromThread = key.thread != ThreadId::None && (row > 0 || !isThreadsOwn(key));
      put(R"({},{},"ts":{},"dur":{},"args":{{"correlation":{}{}{}{}}})", describe(event), rows[row], at(event.start),
          microseconds(event.duration), trace_.correlationId(event), places[ref.track],
          isAwayFromThread ? fmt::format(R"(,"own tid":{})", catalog_.threads[key.thread].tid) : "",
          argumentsOf(trace_.descriptor(event)));
    }
  }

  const std::string& rowOf(EventRef ref) { return displaced_.contains(ref) ? displaced_[ref] : rows_[ref.track]; }

  void writeReadings(TrackId track) {
    const TrackKey& key = trace_.key(track);
    const bool isGpus = key.device != DeviceId::None;
    if (isGpus && indexOf(trace_.gpuIds[key.device]) >= trace_.gpus.size()) return;  // the program did not use it
    const std::string owner = isGpus ? fmt::format(R"("pid":{},"process":{},"device":{})", gpuPid(key.device),
                                                   pids_[key.process], catalog_.devices[key.device].ordinal)
                                     : fmt::format(R"("pid":{})", pids_[key.process]);
    const std::string name = jsonString(catalog_.strings[key.name]);
    for (const Sample& sample : trace_.tracks[track].readingsIn(analysis_.window())) {
      // The format cannot leave a stretch without a reading.
      put(R"("ph":"C","name":{},{},"ts":{},"args":{{"value":{}}})", name, owner,
          at(std::max(sample.time, analysis_.window().begin)), sample.value == kNoReading ? 0 : sample.value);
    }
  }

  void writeArrows() {
    std::size_t id = 0;
    forEachOperation(trace_, analysis_.scope().range, [&](const Operation& operation) {
      if (!operation.call) return;
      const TimeRange call = trace_.event(*operation.call).span();
      if (!analysis_.scope().range.shows(call)) return;
      put(R"("ph":"s","cat":"ac2g","name":"launch","id":{},{},"ts":{})", ++id, rowOf(*operation.call), at(call.begin));
      put(R"("ph":"f","bp":"e","cat":"ac2g","name":"launch","id":{},{},"ts":{})", id, rowOf(operation.ref),
          at(operation.start));
    });
  }

  const Analysis& analysis_;
  const Trace& trace_;
  const Catalog& catalog_;
  std::ostream& out_;
  const char* separator_ = "";
  IdVector<ProcessId, std::uint64_t> pids_;
  std::unordered_map<TrackId, std::string> rows_;
  std::map<EventRef, std::string> displaced_;
  std::unordered_map<DescriptorId, std::string> described_;
  std::set<ThreadId> namedThreads_;
  std::uint64_t spareRows_ = 0;
};

}  // namespace

void writeChromeJson(const Analysis& analysis, const std::filesystem::path& path) {
  std::ofstream file = createFile(path);
  ChromeWriter(analysis, file).write();
  file.close();
}

}  // namespace kernlane
