#include "model/format/messages.h"

namespace kernlane::format {
namespace {

static_assert(indexOf(EventKind::Last) == Shape::Kind_MAX);
static_assert(indexOf(CopyKind::Last) == Shape::Copy_MAX);
static_assert(indexOf(MemoryKind::Last) == Shape::Memory_MAX);
static_assert(indexOf(StreamKind::Last) == Stream::Kind_MAX);
static_assert(indexOf(TrackKind::Last) == Batch::Track_MAX);
static_assert(indexOf(SyncKind::Last) == SyncBatch::Kind_MAX);

template <class Entry, class Message>
void encodeLifetime(const Entry& entry, Message& message) {
  if (entry.start != kNoTime) message.set_start(entry.start);
  if (entry.end != kNoTime) message.set_end(entry.end);
}

template <class Message, class Entry>
void decodeLifetime(const Message& message, Entry& entry) {
  if (message.has_start() && isValidTime(message.start())) entry.start = message.start();
  if (message.has_end() && isValidTime(message.end())) entry.end = message.end();
}

}  // namespace

void encode(const RunInfo& run, Run& message) {
  message.mutable_command()->Assign(run.command.begin(), run.command.end());
  message.set_directory(run.directory);
  message.set_ending(run.ending);
  message.set_complete(run.complete);
  message.mutable_warnings()->Assign(run.warnings.begin(), run.warnings.end());
  for (const auto& [kernel, launches, counters] : run.measurements) {
    Measurement& measurement = *message.add_measurements();
    measurement.set_kernel(kernel);
    measurement.set_launches(launches);
    for (const auto& [name, value] : counters) {
      measurement.add_counters(name);
      measurement.add_values(value);
    }
  }
  for (const auto& code : run.kernelCodes) encode(*code, *message.add_kernel_codes());
  for (const auto& [span, what] : run.losses) {
    Loss& loss = *message.add_losses();
    loss.set_begin(span.begin);
    loss.set_end(span.end);
    loss.set_what(what);
  }
  for (const auto& [name, value] : run.properties) {
    Property& property = *message.add_properties();
    property.set_name(name);
    property.set_value(value);
  }
  for (const auto& [path, fingerprint] : run.sourceFiles) {
    SourceFile& file = *message.add_source_files();
    file.set_path(path);
    file.set_fingerprint(fingerprint);
  }
}

void decode(const Run& message, RunInfo& run) {
  run.command.assign(message.command().begin(), message.command().end());
  run.directory = message.directory();
  run.ending = message.ending();
  run.complete = message.complete();
  for (const std::string& warning : message.warnings()) run.warn(warning);
  run.measurements.clear();
  for (const Measurement& stored : message.measurements()) {
    auto& counters =
        run.measurements.emplace_back(stored.kernel(), static_cast<std::int64_t>(stored.launches())).counters;
    for (int i = 0; i < std::min(stored.counters_size(), stored.values_size()); ++i)
      counters[stored.counters(i)] = stored.values(i);
  }
  run.kernelCodes.clear();
  for (const KernelCode& stored : message.kernel_codes()) {
    const auto code = std::make_shared<kernlane::KernelCode>();
    decode(stored, *code);
    run.kernelCodes.push_back(code);
  }
  for (const Loss& loss : message.losses()) run.markLoss({loss.begin(), loss.end()}, loss.what());
  for (const Property& property : message.properties()) run.properties[property.name()] = property.value();
  for (const SourceFile& file : message.source_files()) run.sourceFiles[file.path()] = file.fingerprint();
}

void encode(const kernlane::Process& process, Process& message) {
  message.set_pid(process.pid);
  message.set_name(process.name);
  message.set_host(process.host);
  if (process.rank >= 0) message.set_rank(process.rank);
  message.set_joins_recorded(process.joinsRecorded);
  message.set_waits_recorded(process.waitsRecorded);
  encodeLifetime(process, message);
}

void decode(const Process& message, kernlane::Process& process) {
  process.pid = message.pid();
  process.name = message.name();
  process.host = message.host();
  process.rank = message.has_rank() ? message.rank() : -1;
  process.joinsRecorded = message.joins_recorded();
  process.waitsRecorded = message.waits_recorded();
  decodeLifetime(message, process);
}

void encode(const kernlane::Stream& stream, Stream& message) {
  message.set_name(stream.name);
  message.set_kind(static_cast<Stream::Kind>(stream.kind));
  message.set_priority(stream.priority);
}

void decode(const Stream& message, kernlane::Stream& stream) {
  stream = {message.name(), known<StreamKind>(message.kind()).value_or(StreamKind::Unknown), message.priority()};
}

void encode(const kernlane::Thread& thread, Thread& message) {
  message.set_tid(thread.tid);
  message.set_name(thread.name);
  message.set_parent_tid(thread.parentTid);
  message.set_serial(thread.serial);
  encodeLifetime(thread, message);
}

void decode(const Thread& message, kernlane::Thread& thread) {
  thread.name = message.name();
  thread.parentTid = message.parent_tid();
  thread.serial = message.serial();
  decodeLifetime(message, thread);
}

void encode(const kernlane::Device& device, Device& message) {
  message.set_ordinal(device.ordinal);
  message.set_name(device.name);
  message.set_uuid(device.uuid);
  message.set_compute_major(device.computeMajor);
  message.set_compute_minor(device.computeMinor);
  message.set_multiprocessors(device.multiprocessors);
  message.set_warps_per_sm(device.warpsPerSm);
  message.set_blocks_per_sm(device.blocksPerSm);
  message.set_registers_per_sm(device.registersPerSm);
  message.set_registers_per_block(device.registersPerBlock);
  message.set_shared_per_sm(device.sharedPerSm);
  message.set_memory_bytes(device.memoryBytes);
  message.set_memory_bytes_per_second(device.memoryBytesPerSecond);
  message.set_l2_bytes(device.l2Bytes);
  message.set_clock_hertz(device.clockHertz);
  message.set_copy_engines(device.copyEngines);
}

void decode(const Device& message, kernlane::Device& device) {
  device.name = message.name();
  device.uuid = message.uuid();
  device.computeMajor = message.compute_major();
  device.computeMinor = message.compute_minor();
  device.multiprocessors = message.multiprocessors();
  device.warpsPerSm = message.warps_per_sm();
  device.blocksPerSm = message.blocks_per_sm();
  device.registersPerSm = message.registers_per_sm();
  device.registersPerBlock = message.registers_per_block();
  device.sharedPerSm = message.shared_per_sm();
  device.memoryBytes = message.memory_bytes();
  device.memoryBytesPerSecond = message.memory_bytes_per_second();
  device.l2Bytes = message.l2_bytes();
  device.clockHertz = message.clock_hertz();
  device.copyEngines = message.copy_engines();
}

void encode(const Descriptor& descriptor, Shape& message) {
  message.set_kind(static_cast<Shape::Kind>(descriptor.kind));
  message.set_flags(descriptor.flags & ~kOwnName);
  message.set_copy(static_cast<Shape::Copy>(descriptor.copy));
  message.set_source(static_cast<Shape::Memory>(descriptor.source));
  message.set_destination(static_cast<Shape::Memory>(descriptor.destination));
  message.set_bytes(descriptor.bytes);
  const LaunchShape& launch = descriptor.launch;
  if (descriptor.kind == EventKind::Kernel) {
    message.mutable_grid()->Assign(launch.grid.begin(), launch.grid.end());
    message.mutable_block()->Assign(launch.block.begin(), launch.block.end());
  }
  message.set_registers(launch.registers);
  message.set_static_shared(launch.staticShared);
  message.set_dynamic_shared(launch.dynamicShared);
  message.set_shared_carveout(launch.sharedCarveout);
  message.set_cluster_blocks(launch.clusterBlocks);
  message.set_resident_clusters(launch.residentClusters);
  message.set_multiprocessors(launch.multiprocessors);
  message.set_graph_node(descriptor.graphNode);
  message.set_result(descriptor.result);
  message.set_faults(descriptor.faults);
  message.set_other_tid(descriptor.otherTid);
  message.set_logged_occupancy(descriptor.loggedOccupancy);
  message.set_logged_cpu_time(descriptor.loggedCpuTime);
}

std::optional<Descriptor> decode(const Shape& message) {
  const std::optional<EventKind> kind = known<EventKind>(message.kind());
  if (!kind) return std::nullopt;
  Descriptor descriptor{.kind = *kind,
                        .copy = known<CopyKind>(message.copy()).value_or(CopyKind::Unknown),
                        .source = known<MemoryKind>(message.source()).value_or(MemoryKind::Unknown),
                        .destination = known<MemoryKind>(message.destination()).value_or(MemoryKind::Unknown),
                        .flags = static_cast<std::uint16_t>(message.flags() & ~kOwnName),
                        .loggedOccupancy = static_cast<std::uint16_t>(message.logged_occupancy()),
                        .launch = {.registers = message.registers(),
                                   .staticShared = message.static_shared(),
                                   .dynamicShared = message.dynamic_shared(),
                                   .sharedCarveout = message.shared_carveout(),
                                   .residentClusters = message.resident_clusters(),
                                   .clusterBlocks = static_cast<std::uint16_t>(message.cluster_blocks()),
                                   .multiprocessors = static_cast<std::uint16_t>(message.multiprocessors())},
                        .result = message.result(),
                        .faults = message.faults(),
                        .bytes = message.bytes(),
                        .graphNode = message.graph_node(),
                        .otherTid = static_cast<std::uint32_t>(message.other_tid()),
                        .loggedCpuTime = message.logged_cpu_time()};
  std::copy_n(message.grid().begin(), std::min(message.grid_size(), 3), descriptor.launch.grid.begin());
  std::copy_n(message.block().begin(), std::min(message.block_size(), 3), descriptor.launch.block.begin());
  return descriptor;
}

}  // namespace kernlane::format
