// PyTorch's allocator tells these two functions of every tensor, whether or not its own profiler is running.
#include "collector/preload/interpose.h"
#include "collector/wire/messages.h"

#define REPORT_USAGE "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"
#define REPORT_NO_ROOM "_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE"

namespace kernlane::preload {

/// c10::Device
struct Device {
  static constexpr std::int8_t kCuda = 1;

  std::int8_t type;
  std::int8_t index;
};

namespace {

using Watcher = void(wire::TensorChange);
constinit std::atomic<Watcher*> watcher = nullptr;

void tell(wire::TensorChange change, Device device) {
  change.device = static_cast<std::uint8_t>(device.index);
  if (Watcher* watch = watcher; watch != nullptr && device.type == Device::kCuda) watch(change);
}

template <auto Ours, class... Arguments>
void passOn(const void* caller, const char* name, Arguments... arguments) {
  static constinit std::atomic<decltype(Ours)> next = nullptr;
  if (next == nullptr) next = reinterpret_cast<decltype(Ours)>(findNextFor(caller, name));
  if (const auto known = next.load(); known != nullptr && known != Ours) known(arguments...);
}

}  // namespace

extern "C" {
[[gnu::visibility("default")]] void reportUsage(std::uint64_t address, std::int64_t bytes, std::int64_t allocated,
                                                std::int64_t reserved, Device device) asm(REPORT_USAGE);
[[gnu::visibility("default")]] void reportNoRoom(std::int64_t bytes, std::int64_t allocated, std::int64_t reserved,
                                                 Device device) asm(REPORT_NO_ROOM);
[[gnu::visibility("default")]] void kernlaneWatchTensors(Watcher* watch) { watcher = watch; }
}

void reportUsage(std::uint64_t address, std::int64_t bytes, std::int64_t allocated, std::int64_t reserved,
                 Device device) {
  tell({address, bytes, allocated, reserved}, device);
  passOn<reportUsage>(__builtin_return_address(0), REPORT_USAGE, address, bytes, allocated, reserved, device);
}

void reportNoRoom(std::int64_t bytes, std::int64_t allocated, std::int64_t reserved, Device device) {
  tell({0, bytes, allocated, reserved}, device);
  passOn<reportNoRoom>(__builtin_return_address(0), REPORT_NO_ROOM, bytes, allocated, reserved, device);
}

}  // namespace kernlane::preload
