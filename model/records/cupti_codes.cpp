#include "model/records/cupti_codes.h"

#include <absl/strings/match.h>
#include <fmt/format.h>

namespace kernlane::cupti {
namespace {

template <class T, std::size_t N>
T lookUp(const std::array<T, N>& table, std::int64_t code) {
  return code >= 0 && code < std::int64_t{N} ? table[code] : table[0];
}

}  // namespace

CopyKind copyKind(std::int64_t code) {
  using enum CopyKind;
  // Codes 3 to 7 involve CUDA arrays, which live on the device.
  return lookUp(std::array{Unknown, HostToDevice, DeviceToHost, HostToDevice, DeviceToHost, DeviceToDevice,
                           DeviceToDevice, DeviceToDevice, DeviceToDevice, HostToHost, Peer},
                code);
}

MemoryKind memoryKind(std::int64_t code) {
  using M = MemoryKind;
  return lookUp(std::array{M::Unknown, M::Pageable, M::Pinned, M::Device, M::Array, M::Managed, M::Device, M::Managed},
                code);
}

StreamKind streamKind(std::int64_t flag) {
  using enum StreamKind;
  return lookUp(std::array{Unknown, Blocking, NonBlocking, LegacyDefault}, flag);
}

std::string_view plainCallName(std::string_view name) {
  for (;;) {
    const std::size_t cut = name.rfind('_');
    if (cut == std::string_view::npos || cut == 0) return name;
    const std::string_view suffix = name.substr(cut + 1);
    const bool isVersion =
        suffix.size() > 1 && suffix[0] == 'v' && suffix.find_first_not_of("0123456789", 1) == std::string_view::npos;
    if (!isVersion && suffix != "ptsz" && suffix != "ptds") return name;
    name = name.substr(0, cut);
  }
}

std::string uuidText(std::string_view sixteenBytes) {
  if (sixteenBytes.size() != 16 || sixteenBytes.find_first_not_of('\0') == std::string_view::npos) return {};
  std::string text;
  for (std::size_t i = 0; i < sixteenBytes.size(); ++i) {
    if (i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    text += fmt::format("{:02x}", static_cast<unsigned char>(sixteenBytes[i]));
  }
  return text;
}

DescriptorId describeOverhead(CatalogBuilder& catalog, std::int64_t overheadKind) {
  using Entry = std::pair<EventKind, const char*>;
  constexpr std::array kByHighHalf{
      Entry{EventKind::Overhead, "Profiler overhead"},        Entry{EventKind::Overhead, "Profiler buffer flush"},
      Entry{EventKind::Overhead, "Profiler instrumentation"}, Entry{EventKind::Overhead, "Profiler set-up"},
      Entry{EventKind::DriverWork, "Module loading"},         Entry{EventKind::DriverWork, "Function loading"},
      Entry{EventKind::DriverWork, "Command buffer full"},    Entry{EventKind::Overhead, "Profiler buffer request"}};
  const auto [kind, name] =
      overheadKind == 1 ? Entry{EventKind::DriverWork, "JIT compilation"} : lookUp(kByHighHalf, overheadKind >> 16);
  return catalog.describe({.kind = kind, .name = catalog.intern(name)});
}

EventKind kindOfOverhead(std::string_view name) {
  constexpr std::string_view kDriversOwn[] = {"Loading", "Command Buffer", "Compiler", "JIT"};
  const auto isNamed = [&](std::string_view words) { return absl::StrContainsIgnoreCase(name, words); };
  return std::ranges::any_of(kDriversOwn, isNamed) ? EventKind::DriverWork : EventKind::Overhead;
}

bool isWaitForQueueRoom(std::string_view driverWork) {
  return absl::StrContainsIgnoreCase(driverWork, "Command Buffer");
}

PlacedEvent placeUnifiedMemory(CatalogBuilder& catalog, ProcessId process, const UnifiedMemoryRecord& record) {
  const auto place = [&](std::uint32_t ordinal, DescriptorId descriptor) {
    const std::string row = catalog.strings[catalog.descriptors[descriptor].name];
    return PlacedEvent{catalog.deviceTrack(TrackKind::UnifiedMemory, catalog.device(process, ordinal), row),
                       {record.start, TimeRange{record.start, record.end}.length(), descriptor}};
  };
  const auto migration = [&](CopyKind direction, std::uint32_t ordinal) {
    return place(ordinal,
                 catalog.describeTransfer({.kind = EventKind::Migration, .copy = direction, .bytes = record.value}));
  };
  const auto fault = [&](const char* name, std::uint64_t count) {
    return catalog.describe(
        {.kind = EventKind::PageFault, .name = catalog.intern(name), .faults = static_cast<std::uint32_t>(count)});
  };
  switch (record.counterKind) {
    case kMigrationToDevice: return migration(CopyKind::HostToDevice, record.destinationDevice);
    case kMigrationToHost: return migration(CopyKind::DeviceToHost, record.sourceDevice);
    case kMigrationBetweenDevices: return migration(CopyKind::DeviceToDevice, record.destinationDevice);
    case kCpuFault: {
      // The value of a CPU fault is the faulting address, and it has no end.
      const StringId row = catalog.intern("CPU page faults");
      return {catalog.track({.kind = TrackKind::UnifiedMemory, .process = process, .name = row}),
              {record.start, 0, fault("CPU page faults", 1)}};
    }
    case kGpuFaults: return place(record.sourceDevice, fault("GPU page faults", record.value));
    case kThrashing: return place(0, fault("Memory thrashing", 0));
    case kThrottling: return place(0, fault("Page throttling", 0));
    default: return place(0, fault("Remote mapping", 0));
  }
}

std::string peerRoute(std::uint32_t from, std::uint32_t to) {
  return "GPU " + std::to_string(from) + " to GPU " + std::to_string(to);
}

}  // namespace kernlane::cupti
