#include "collector/recorder/decoding/record_decoder.h"

#include <cupti_activity.h>
#include <fmt/format.h>

#include <cstring>

#include "collector/recorder/system/procfs.h"
#include "model/records/cupti_codes.h"
#include "model/records/names.h"
#include "model/records/units.h"

namespace kernlane::recorder {
namespace {

constexpr std::size_t kMaxUntimed = 1 << 20;

/// A copy, since the process can still write to the original. Fields that an older CUPTI lacks read as zero.
template <class Record>
Record copyOf(std::span<const std::byte> bytes) {
  Record record;
  std::memset(&record, 0, sizeof record);
  std::memcpy(&record, bytes.data(), std::min(bytes.size(), sizeof record));
  return record;
}

/// A half-written record can hold a number outside its enum's range, which it is undefined to load as that enum.
std::uint32_t numberIn(const void* enumField) {
  std::uint32_t number = 0;
  std::memcpy(&number, enumField, sizeof number);
  return number;
}

bool areOrdered(std::uint64_t start, std::uint64_t end) { return start != 0 && end >= start && end < kTimeLimit; }

template <class Map, class Key>
StringId nameOrEmpty(const Map& names, const Key& key) {
  const auto found = names.find(key);
  return found != names.end() ? found->second : StringId::Empty;
}

template <class Record>
Descriptor describeCopy(const Record& copy) {
  return {.kind = EventKind::Memcpy,
          .copy = cupti::copyKind(copy.copyKind),
          .source = cupti::memoryKind(copy.srcKind),
          .destination = cupti::memoryKind(copy.dstKind),
          .bytes = copy.bytes,
          .graphNode = copy.graphNodeId};
}

}  // namespace

RecordDecoder::RecordDecoder(Recording& recording, ProcessId process, int pid, const PublishedNames& names)
    : recording_(recording), catalog_(recording.catalog), process_(process), pid_(pid), names_(names) {}

template <class Record>
std::optional<TimeRange> RecordDecoder::spanOf(const Record& work) const {
  if (work.start == 0 || work.end == 0 || work.start >= kTimeLimit || work.end >= kTimeLimit) return std::nullopt;
  TimeRange possible;
  if (names_.clock.hasStepped()) {
    const CallWriter::Recent* call = names_.calls.recent(work.correlationId);
    possible = {call != nullptr ? call->began : catalog_.processes[process_].start, wire::now()};
  }
  const TimeRange span = names_.clock.convert(work.start, work.end, possible);
  return span.end >= span.begin && isValidTime(span.begin) && isValidTime(span.end) ? std::optional(span)
                                                                                    : std::nullopt;
}

bool RecordDecoder::isBelievable(TimeRange span) const {
  return span.begin > catalog_.processes[process_].start - kSecond && span.end < wire::now() + kSecond;
}

bool RecordDecoder::isSettled(std::uint32_t kind, std::span<const std::byte> record) const {
  const auto hasTimes = [&](const auto& work) {
    const std::optional<TimeRange> span = spanOf(work);
    return span && isBelievable(*span);
  };
  switch (kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL: return hasTimes(copyOf<CUpti_ActivityKernel9>(record));
    case CUPTI_ACTIVITY_KIND_MEMCPY: return hasTimes(copyOf<CUpti_ActivityMemcpy6>(record));
    case CUPTI_ACTIVITY_KIND_MEMCPY2: return hasTimes(copyOf<CUpti_ActivityMemcpyPtoP4>(record));
    case CUPTI_ACTIVITY_KIND_MEMSET: return hasTimes(copyOf<CUpti_ActivityMemset4>(record));
    default: return true;
  }
}

void RecordDecoder::learnName(std::uint32_t kind, std::span<const std::byte> record) {
  if (kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) return;
  const auto address = reinterpret_cast<std::uintptr_t>(copyOf<CUpti_ActivityKernel9>(record).name);
  if (address == 0 || (address & wire::kNumberedName) != 0 || namesByAddress_.contains(address)) return;
  // A record that is read while it is being filled may not point at its name yet.
  if (const std::string name = procfs::readString(pid_, address); !name.empty())
    namesByAddress_[address] = catalog_.intern(name);
}

void RecordDecoder::decode(std::uint32_t kind, std::span<const std::byte> record, bool finished) {
  switch (kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL: return decodeKernel(record, finished);
    case CUPTI_ACTIVITY_KIND_MEMCPY: {
      auto copy = copyOf<CUpti_ActivityMemcpy6>(record);
      if (copy.runtimeCorrelationId != 0) copy.correlationId = copy.runtimeCorrelationId;
      Descriptor descriptor = describeCopy(copy);
      if (copy.copyCount > 1) descriptor.detail = catalog_.intern(fmt::format("A batch of {} copies", +copy.copyCount));
      return addWork(copy, catalog_.describeTransfer(descriptor), finished);
    }
    case CUPTI_ACTIVITY_KIND_MEMCPY2: {
      const auto copy = copyOf<CUpti_ActivityMemcpyPtoP4>(record);
      Descriptor descriptor = describeCopy(copy);
      descriptor.detail = catalog_.intern(cupti::peerRoute(copy.srcDeviceId, copy.dstDeviceId));
      return addWork(copy, catalog_.describeTransfer(descriptor), finished);
    }
    case CUPTI_ACTIVITY_KIND_MEMSET: {
      const auto fill = copyOf<CUpti_ActivityMemset4>(record);
      const Descriptor descriptor{.kind = EventKind::Memset,
                                  .destination = cupti::memoryKind(fill.memoryKind),
                                  .bytes = fill.bytes,
                                  .graphNode = fill.graphNodeId};
      return addWork(fill, catalog_.describeTransfer(descriptor), finished);
    }
    default:
      if (!finished) return;
      decodeFacts(kind, record);
      decodeReadings(kind, record);
  }
}

void RecordDecoder::decodeKernel(std::span<const std::byte> record, bool finished) {
  const auto kernel = copyOf<CUpti_ActivityKernel9>(record);
  const auto name = reinterpret_cast<std::uintptr_t>(kernel.name);
  const auto count = [](std::int32_t value) { return static_cast<std::uint32_t>(value); };
  const auto clusterBlocks = static_cast<std::uint16_t>(kernel.clusterX * kernel.clusterY * kernel.clusterZ);
  learnName(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, record);
  const Descriptor descriptor{
      .kind = EventKind::Kernel,
      .name = (name & wire::kNumberedName) != 0 ? nameOrEmpty(names_.kernels, name ^ wire::kNumberedName)
                                                : nameOrEmpty(namesByAddress_, name),
      .detail = nameOrEmpty(names_.graphNodeRanges, +kernel.graphNodeId),
      .launch = {{count(kernel.gridX), count(kernel.gridY), count(kernel.gridZ)},
                 {count(kernel.blockX), count(kernel.blockY), count(kernel.blockZ)},
                 kernel.registersPerThread,
                 count(kernel.staticSharedMemory),
                 count(kernel.dynamicSharedMemory),
                 kernel.sharedMemoryExecuted,
                 clusterBlocks > 0 ? kernel.maxActiveClusters : 0,
                 clusterBlocks,
                 greenContexts_.contains(+kernel.contextId) ? greenContexts_[+kernel.contextId] : std::uint16_t{0}},
      .graphNode = kernel.graphNodeId};
  addWork(kernel, catalog_.describe(descriptor), finished);
}

template <class Record>
void RecordDecoder::addWork(const Record& record, DescriptorId descriptor, bool finished) {
  const TrackId track =
      catalog_.streamTrack(catalog_.device(process_, record.deviceId), record.contextId, record.streamId);
  if (static_cast<std::int32_t>(record.correlationId - lastWork_.first) > 0) lastWork_.first = record.correlationId;
  if (const std::optional<TimeRange> span = spanOf(record); span && (finished || isBelievable(*span))) {
    const Event event{span->begin, span->length(), descriptor, record.correlationId};
    recording_.add(track, event);
    lastWork_.second = std::max(lastWork_.second, event.end());
    if (Event& last = lastTimedWork_[track]; event.end() > last.end()) last = event;
  } else if (untimed_.size() < kMaxUntimed) {
    untimed_.push_back({track, descriptor, record.correlationId});
  } else {
    ++recording_.tally.dropped;
  }
}

void RecordDecoder::decodeFacts(std::uint32_t kind, std::span<const std::byte> record) {
  if (kind == CUPTI_ACTIVITY_KIND_DEVICE) {
    const auto facts = copyOf<CUpti_ActivityDevice5>(record);
    // Hidden GPUs are listed too, under numbers that belong to visible ones.
    if (facts.isCudaVisible == 0) return;
    const DeviceId id = catalog_.device(process_, facts.id);
    recording_.writer.mention(id);
    Device& device = catalog_.devices[id];
    device.uuid = cupti::uuidText({(facts.isMigEnabled != 0 ? facts.migUuid : facts.uuid).bytes, sizeof(CUuuid)});
    device.computeMajor = facts.computeCapabilityMajor;
    device.computeMinor = facts.computeCapabilityMinor;
    device.multiprocessors = facts.numMultiprocessors;
    device.warpsPerSm = facts.maxWarpsPerMultiprocessor;
    device.blocksPerSm = facts.maxBlocksPerMultiprocessor;
    device.registersPerSm = facts.maxRegistersPerMultiprocessor;
    device.registersPerBlock = facts.maxRegistersPerBlock;
    device.sharedPerSm = facts.maxSharedMemoryPerMultiprocessor;
    device.memoryBytes = facts.globalMemorySize;
    device.memoryBytesPerSecond = facts.globalMemoryBandwidth * 1000;
    device.l2Bytes = facts.l2CacheSize;
    device.clockHertz = std::uint64_t{facts.coreClockRate} * 1000;
    device.copyEngines = facts.numMemcpyEngines;
  } else if (kind == CUPTI_ACTIVITY_KIND_CONTEXT) {
    const auto context = copyOf<CUpti_ActivityContext3>(record);
    catalog_.processes[process_].streams[+context.nullStreamId].kind = StreamKind::LegacyDefault;
    if (context.isGreenContext != 0) greenContexts_[+context.contextId] = context.numMultiprocessors;
  } else if (kind == CUPTI_ACTIVITY_KIND_STREAM) {
    const auto facts = copyOf<CUpti_ActivityStream>(record);
    Stream& stream = catalog_.processes[process_].streams[+facts.streamId];
    if (stream.kind != StreamKind::LegacyDefault) stream.kind = cupti::streamKind(numberIn(&facts.flag));
    stream.priority = static_cast<int>(facts.priority);
  }
}

void RecordDecoder::decodeReadings(std::uint32_t kind, std::span<const std::byte> record) {
  const auto addSample = [&](TrackKind track, std::uint32_t device, const char* name, Sample sample) {
    if (!isValidTime(sample.time)) return;
    recording_.writer.add(catalog_.deviceTrack(track, catalog_.device(process_, device), name), sample);
  };
  if (kind == CUPTI_ACTIVITY_KIND_OVERHEAD) {
    const auto overhead = copyOf<CUpti_ActivityOverhead3>(record);
    if (!areOrdered(overhead.start, overhead.end)) return;
    TrackKey key{TrackKind::Overhead, process_};
    if (numberIn(&overhead.objectKind) == CUPTI_ACTIVITY_OBJECT_THREAD)
      key.thread = recording_.thread(process_, overhead.objectId.pt.threadId);
    const TimeRange span{timeOf(overhead.start), timeOf(overhead.end)};
    if (!isValidTime(span.begin) || !isValidTime(span.end)) return;
    recording_.add(catalog_.track(key),
                   {span.begin, span.length(), cupti::describeOverhead(catalog_, numberIn(&overhead.overheadKind))});
  } else if (kind == CUPTI_ACTIVITY_KIND_MEMORY2) {
    const auto memory = copyOf<CUpti_ActivityMemory4>(record);
    const std::uint32_t place = numberIn(&memory.memoryKind);
    if (place != CUPTI_ACTIVITY_MEMORY_KIND_DEVICE && place != CUPTI_ACTIVITY_MEMORY_KIND_ARRAY) return;
    const bool isRelease = numberIn(&memory.memoryOperationType) == CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE;
    addSample(TrackKind::Allocations, memory.deviceId, "",
              {timeOf(memory.timestamp), static_cast<std::int64_t>(isRelease ? -memory.bytes : memory.bytes)});
    if (numberIn(&memory.memoryPoolConfig.memoryPoolType) != CUPTI_ACTIVITY_MEMORY_POOL_TYPE_LOCAL) return;
    auto& pools = poolSizes_[+memory.deviceId];
    pools[+memory.memoryPoolConfig.address] = memory.memoryPoolConfig.pool.size;
    std::uint64_t reserved = 0;
    for (const auto& pool : pools) reserved += pool.second;
    addSample(TrackKind::Counter, memory.deviceId, "Reserved by memory pools (MiB)",
              {timeOf(memory.timestamp), static_cast<std::int64_t>(reserved >> 20)});
  } else if (kind == CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER) {
    const auto counter = copyOf<CUpti_ActivityUnifiedMemoryCounter3>(record);
    if (!areOrdered(counter.start, std::max(+counter.start, +counter.end))) return;
    const TimeRange span = names_.clock.convert(counter.start, std::max(+counter.start, +counter.end),
                                                {catalog_.processes[process_].start, wire::now()});
    if (!isValidTime(span.begin) || !isValidTime(span.end) || span.end < span.begin) return;
    const auto [track, event] = cupti::placeUnifiedMemory(
        catalog_, process_,
        {numberIn(&counter.counterKind), counter.value, span.begin, span.end, counter.srcId, counter.dstId});
    recording_.add(track, event);
  } else if (kind == CUPTI_ACTIVITY_KIND_ENVIRONMENT) {
    const auto reading = copyOf<CUpti_ActivityEnvironment>(record);
    const auto note = [&](const char* name, std::int64_t value) {
      addSample(TrackKind::Counter, reading.deviceId, name, {timeOf(reading.timestamp), value});
    };
    const std::uint32_t measured = numberIn(&reading.environmentKind);
    if (measured == CUPTI_ACTIVITY_ENVIRONMENT_SPEED) {
      note("SM clock (MHz)", reading.data.speed.smClock);
      note("Memory clock (MHz)", reading.data.speed.memoryClock);
    } else if (measured == CUPTI_ACTIVITY_ENVIRONMENT_TEMPERATURE) {
      note("Temperature (°C)", reading.data.temperature.gpuTemperature);
    } else if (measured == CUPTI_ACTIVITY_ENVIRONMENT_POWER) {
      note("Power (W)", (reading.data.power.power + 500) / 1000);
    }
  }
}

void RecordDecoder::finish(Time end) {
  std::ranges::stable_sort(untimed_, {}, &Untimed::correlation);
  const auto lastWaitOn = [&](TrackId track) {
    Time covered = names_.calls.lastDeviceWait();
    if (const auto found = names_.streamWaits.find(catalog_.tracks[track].stream); found != names_.streamWaits.end()) {
      for (const auto& wait : found->second) {
        const CallWriter::Recent* call = names_.calls.recent(wait.correlation);
        if (call == nullptr || call->hasReturned) covered = std::max(covered, wait.covers);
      }
    }
    return covered;
  };
  std::set<TrackId> stalledStreams;
  std::int64_t lostTimes = 0;
  for (const Untimed& item : untimed_) {
    const CallWriter::Recent* call = names_.calls.recent(item.correlation);
    const Time issued = call != nullptr ? call->end : end;
    const Event& lastTimed = lastTimedWork_[item.track];
    const Time start = std::max(issued, lastTimed.end());
    // In each stream, only the first piece of work that nothing is known to have outlasted can have been running.
    const bool isKnownToHaveEnded = issued <= lastWaitOn(item.track) || lastTimed.correlation > item.correlation;
    if (!isKnownToHaveEnded && stalledStreams.insert(item.track).second) {
      recording_.add(item.track, {start, TimeRange{start, end}.length(), catalog_.flagged(item.descriptor, kUnfinished),
                                  item.correlation});
      const std::string& name = catalog_.strings[catalog_.descriptors[item.descriptor].name];
      recording_.run.warn(fmt::format("{} was unfinished when the program ended.",
                                      name.empty() ? "A kernel" : shortenFunctionName(demangle(name))));
    } else {
      // Behind a stalled operation it would need a lane of its own, so it stands at the end.
      const Time at = stalledStreams.contains(item.track)        ? end
                      : lastTimed.correlation > item.correlation ? issued
                                                                 : start;
      recording_.add(item.track, {at, 0, catalog_.flagged(item.descriptor, kUntimed), item.correlation});
      ++lostTimes;
    }
  }
  if (lostTimes > 0) {
    recording_.run.warn(fmt::format("CUPTI had no times for {}: they are counted by name, with no duration.",
                                    countOf(lostTimes, "GPU operation")));
  }
}

void RecordDecoder::keepEntries(CatalogUse& use) const {
  for (const auto& entry : namesByAddress_) use.keep(entry.second);
  for (const auto& entry : lastTimedWork_) use.keep(entry.first);
  for (const Untimed& item : untimed_) {
    use.keep(item.track);
    use.keep(item.descriptor);
  }
}

}  // namespace kernlane::recorder
