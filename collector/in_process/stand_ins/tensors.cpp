// PyTorch's allocator tells two functions of every tensor, whether or not its own profiler is running.

#include "collector/in_process/libc/quiet.h"
#include "collector/in_process/stand_ins/stand_ins.h"

namespace kernlane::preload {
namespace {

/// c10::Device
struct TorchDevice {
  static constexpr std::int8_t kCuda = 1;
  std::int8_t type;
  std::int8_t index;
};

constinit std::atomic<void*> originalReportUsage = nullptr;
constinit std::atomic<void*> originalReportNoRoom = nullptr;

void tellOfTensor(wire::TensorChange change, TorchDevice device) {
  change.device = static_cast<std::uint8_t>(device.index);
  if (const wire::InjectHooks* hooks = injectHooks; hooks != nullptr && device.type == TorchDevice::kCuda)
    hooks->onTensorChange(change);
}

void reportUsage(std::uint64_t address, std::int64_t bytes, std::int64_t allocated, std::int64_t reserved,
                 TorchDevice device) {
  tellOfTensor({address, bytes, allocated, reserved}, device);
  reinterpret_cast<decltype(&reportUsage)>(originalReportUsage.load())(address, bytes, allocated, reserved, device);
}

void reportNoRoom(std::int64_t bytes, std::int64_t allocated, std::int64_t reserved, TorchDevice device) {
  tellOfTensor({0, bytes, allocated, reserved}, device);
  reinterpret_cast<decltype(&reportNoRoom)>(originalReportNoRoom.load())(bytes, allocated, reserved, device);
}

}  // namespace

void standInForTensorReports(const Binding& binding) {
  if (wire::isSameName(binding.name(), "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"))
    binding.redirect(reinterpret_cast<void*>(&reportUsage), originalReportUsage);
  if (wire::isSameName(binding.name(), "_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE"))
    binding.redirect(reinterpret_cast<void*>(&reportNoRoom), originalReportNoRoom);
}

}  // namespace kernlane::preload
