#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "model/records/catalog.h"

/// CUPTI's numbering in our terms. The recorder meets it live, and importers meet it in other tools' files.
namespace kernlane::cupti {

CopyKind copyKind(std::int64_t code);
MemoryKind memoryKind(std::int64_t code);
StreamKind streamKind(std::int64_t flag);

/// `cudaMemcpy_ptds_v7000` and `cuMemAlloc_v2` as users know them: `cudaMemcpy`, `cuMemAlloc`.
std::string_view plainCallName(std::string_view name);

std::string uuidText(std::string_view sixteenBytes);

DescriptorId describeOverhead(CatalogBuilder& catalog, std::int64_t overheadKind);
/// Whether what another tool lists as overhead was the profiler's or the driver's.
EventKind kindOfOverhead(std::string_view name);
/// Whether the driver's work of this name is a launch standing still before a full queue.
bool isWaitForQueueRoom(std::string_view driverWork);

/// CUpti_ActivityUnifiedMemoryCounterKind.
enum UnifiedMemoryCounter : std::uint8_t {
  kMigrationToDevice = 1,
  kMigrationToHost,
  kCpuFault,
  kGpuFaults,
  kThrashing,
  kThrottling,
  kRemoteMapping,
  kMigrationBetweenDevices,
};

struct UnifiedMemoryRecord {
  std::int64_t counterKind = 0;
  std::uint64_t value = 0;
  Time start = 0;
  Time end = 0;
  std::uint32_t sourceDevice = 0;
  std::uint32_t destinationDevice = 0;
};

struct PlacedEvent {
  TrackId track;
  Event event;
};

PlacedEvent placeUnifiedMemory(CatalogBuilder& catalog, ProcessId process, const UnifiedMemoryRecord& record);

/// The detail of a copy between two GPUs.
std::string peerRoute(std::uint32_t from, std::uint32_t to);

}  // namespace kernlane::cupti
