// Calls the two functions of PyTorch that its allocator for CUDA calls, from a library of its own as that does.
#include <cstdint>

extern "C" {

void reportUsage(long address, long bytes, long allocated, long reserved,
                 std::int16_t device) asm("_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE");
void reportNoRoom(long bytes, long allocated, long reserved,
                  std::int16_t device) asm("_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE");

void change(int address, long bytes, int allocated, int reserved, std::int16_t device) {
  reportUsage(address, static_cast<int>(bytes), allocated, reserved, device);
}

void refuse(int bytes, int allocated, int reserved, std::int16_t device) {
  reportNoRoom(bytes, allocated, reserved, device);
}
}
