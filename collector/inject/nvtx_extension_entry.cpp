// NVTX's extensions have an entry point of their own. We serve one function there: under NVTX 3.2.0 and 3.2.1,
// a program that asks nvtxDomainIsEnabled marks nothing unless the tool answers.

#include <cstddef>
#include <cstdint>

namespace {

// The start of NVTX's nvtxExtModuleInfo_t, whose header is newer than some toolkits that we build with.
struct Segment {
  std::size_t id;
  std::size_t slotCount;
  std::intptr_t* slots;
};

struct Extension {
  std::uint16_t nvtxVersion;
  std::uint16_t size;
  std::uint16_t id;
  std::uint16_t compatibility;
  std::size_t segmentCount;
  Segment* segments;
};

constexpr std::uint16_t kPayloadExtension = 2;
constexpr std::size_t kDomainIsEnabledSlot = 7;

std::uint8_t domainIsEnabled(const void* /*domain*/) { return 1; }

}  // namespace

extern "C" int InitializeInjectionNvtxExtension(void* description) {
  const auto& extension = *static_cast<const Extension*>(description);
  if (extension.id == kPayloadExtension && extension.segmentCount > 0 &&
      extension.segments->slotCount > kDomainIsEnabledSlot) {
    extension.segments->slots[kDomainIsEnabledSlot] = reinterpret_cast<std::intptr_t>(&domainIsEnabled);
  }
  return 1;
}
