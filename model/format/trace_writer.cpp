#include "model/format/trace_writer.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "model/format/frames.h"
#include "model/format/messages.h"

namespace kernlane {
namespace {

constexpr std::size_t kRecordsPerFrame = 128 << 10;  // about 1 MiB

/// Builds one frame, numbering strings and shapes in the order in which it meets them.
class FrameEncoder {
 public:
  explicit FrameEncoder(const Catalog& catalog) : catalog_(catalog) {}

  void addEvents(TrackId track, std::vector<Event>& events) {
    if (!std::ranges::is_sorted(events, startsBefore)) std::ranges::stable_sort(events, startsBefore);
    format::Batch& batch = openBatch(catalog_.tracks[track]);
    Event previous;
    for (const Event& event : events) {
      batch.add_start_deltas(event.start - previous.start);
      batch.add_durations(event.duration);
      batch.add_shapes(shapeNumber(event.descriptor));
      batch.add_correlation_deltas(static_cast<std::int32_t>(event.correlation - previous.correlation));
      span_.cover(event.span());
      previous = event;
    }
  }

  void addSamples(TrackId track, const std::vector<Sample>& samples) {
    format::Batch& batch = openBatch(catalog_.tracks[track]);
    Sample previous;
    for (const Sample& sample : samples) {
      batch.add_start_deltas(sample.time - previous.time);
      batch.add_value_deltas(static_cast<std::int64_t>(static_cast<std::uint64_t>(sample.value) - previous.value));
      span_.cover({sample.time, sample.time});
      previous = sample;
    }
  }

  void addSyncs(ProcessId process, const std::vector<SyncRecord>& records) {
    format::SyncBatch& batch = *frame_.add_syncs();
    batch.set_process(indexOf(process));
    streams_.try_emplace(process);
    std::uint32_t previous = 0;
    for (const SyncRecord& record : records) {
      batch.add_kinds(static_cast<format::SyncBatch::Kind>(record.kind));
      batch.add_correlation_deltas(static_cast<std::int32_t>(record.correlation - previous));
      batch.add_streams(record.stream);
      batch.add_events(record.event);
      previous = record.correlation;
    }
  }

  void mentionEverything() {
    for (const ProcessId process : catalog_.processes.ids()) {
      std::set<std::uint32_t>& streams = streams_[process];
      for (const auto& entry : catalog_.processes[process].streams) streams.insert(entry.first);
    }
    for (const ThreadId thread : catalog_.threads.ids()) threads_.insert(thread);
    for (const DeviceId device : catalog_.devices.ids()) devices_.insert(device);
  }

  std::string pack(const RunInfo& run, bool last) {
    for (const auto& [process, streams] : streams_) describeProcess(process, streams);
    for (const ThreadId thread : threads_) format::encode(catalog_.threads[thread], *frame_.add_threads());
    for (const DeviceId device : devices_) format::encode(catalog_.devices[device], *frame_.add_devices());
    format::encode(run, *frame_.mutable_run());
    frame_.mutable_run()->set_complete(last && run.complete);
    return format::packFrame(frame_.SerializeAsString(), span_);
  }

 private:
  format::Batch& openBatch(const TrackKey& key) {
    format::Batch& batch = *frame_.add_batches();
    batch.set_track(static_cast<format::Batch::Track>(key.kind));
    batch.set_process(indexOf(key.process));
    batch.set_context(key.context);
    batch.set_stream(key.stream);
    batch.set_name(stringNumber(key.name));
    streams_[key.process].insert(key.stream);
    if (key.thread != ThreadId::None) {
      batch.set_tid(catalog_.threads[key.thread].tid);
      threads_.insert(key.thread);
    }
    if (key.device != DeviceId::None) {
      batch.set_device(catalog_.devices[key.device].ordinal);
      devices_.insert(key.device);
    }
    return batch;
  }

  void describeProcess(ProcessId id, const std::set<std::uint32_t>& streams) {
    const Process& process = catalog_.processes[id];
    format::Process& message = *frame_.add_processes();
    message.set_serial(indexOf(id));
    format::encode(process, message);
    for (const std::uint32_t number : streams) {
      const auto found = process.streams.find(number);
      if (found == process.streams.end()) continue;
      format::Stream& stream = *message.add_streams();
      stream.set_number(number);
      format::encode(found->second, stream);
    }
  }

  std::uint32_t stringNumber(StringId id) {
    if (id == StringId::Empty) return 0;
    const auto [entry, added] = stringNumbers_.try_emplace(id, frame_.strings_size() + 1);
    if (added) frame_.add_strings(catalog_.strings[id]);
    return entry->second;
  }

  std::uint32_t shapeNumber(DescriptorId id) {
    const auto [entry, added] = shapeNumbers_.try_emplace(id, frame_.shapes_size());
    if (added) {
      const Descriptor& descriptor = catalog_.descriptors[id];
      format::Shape& shape = *frame_.add_shapes();
      format::encode(descriptor, shape);
      shape.set_name(stringNumber(descriptor.name));
      shape.set_detail(stringNumber(descriptor.detail));
    }
    return entry->second;
  }

  const Catalog& catalog_;
  format::Frame frame_;
  TimeRange span_ = TimeRange::none();
  std::unordered_map<StringId, std::uint32_t> stringNumbers_;
  std::unordered_map<DescriptorId, std::uint32_t> shapeNumbers_;
  std::map<ProcessId, std::set<std::uint32_t>> streams_;
  std::set<ThreadId> threads_;
  std::set<DeviceId> devices_;
};

}  // namespace

TraceWriter::TraceWriter(const Catalog& catalog, const RunInfo& run, Output output)
    : catalog_(catalog), run_(run), output_(std::move(output)) {
  output_(format::fileHeader());
}

void TraceWriter::add(TrackId track, const Event& event) {
  if (indexOf(track) >= events_.size()) events_.resize(catalog_.tracks.size());
  if (events_[track].empty()) tracksWithEvents_.push_back(track);
  events_[track].push_back(event);
  // Huge names count by their size, which keeps a frame of them within the limit.
  const Descriptor& descriptor = catalog_.descriptors[event.descriptor];
  pendingCount_ += (catalog_.strings[descriptor.name].size() + catalog_.strings[descriptor.detail].size()) >> 10;
  notePending();
}

void TraceWriter::add(TrackId track, const Sample& sample) {
  samples_[track].push_back(sample);
  notePending();
}

void TraceWriter::add(const SyncRecord& record) {
  syncs_[record.process].push_back(record);
  notePending();
}

void TraceWriter::notePending() {
  if (++pendingCount_ >= kRecordsPerFrame) flush();
}

void TraceWriter::flush() { writeFrame(false); }

void TraceWriter::finish() { writeFrame(true); }

void TraceWriter::writeFrame(bool last) {
  FrameEncoder encoder(catalog_);
  for (const TrackId track : tracksWithEvents_) {
    encoder.addEvents(track, events_[track]);
    events_[track] = std::vector<Event>();
  }
  for (const auto& [track, samples] : samples_) encoder.addSamples(track, samples);
  for (const auto& [process, records] : syncs_) encoder.addSyncs(process, records);
  if (last) encoder.mentionEverything();
  tracksWithEvents_.clear();
  samples_.clear();
  syncs_.clear();
  pendingCount_ = 0;
  output_(encoder.pack(run_, last));
}

}  // namespace kernlane
