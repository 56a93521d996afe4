// NVTX's extensions have an entry point of their own. A range that the core began may end through the payload
// extension, as NCCL's do, so its ranges are served. Of the payloads themselves, only NCCL's are read.

#include <cstddef>
#include <cstdint>

#include "collector/in_process/nvtx/nccl_payloads.h"
#include "collector/in_process/nvtx/nvtx_entry.h"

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

/// NVTX3EXT_CBID_* in nvToolsExtPayload.h.
enum Slot : std::uint8_t { kRegisterSchema, kMark = 2, kPush, kPop, kStart, kEnd, kDomainIsEnabled };

/// Under NVTX 3.2.0 and 3.2.1, a program that asks this marks nothing unless the tool answers.
std::uint8_t domainIsEnabled(const void* /*domain*/) { return 1; }

template <class Function>
void serve(const Segment& segment, Slot slot, Function* handler) {
  if (slot < segment.slotCount) segment.slots[slot] = reinterpret_cast<std::intptr_t>(handler);
}

}  // namespace

extern "C" int InitializeInjectionNvtxExtension(void* description) {
  using namespace kernlane::inject;
  const auto& extension = *static_cast<const Extension*>(description);
  if (extension.id != kPayloadExtension || extension.segmentCount == 0) return 1;
  const Segment& segment = *extension.segments;
  using Payloads = const void*;
  serve(
      segment, kRegisterSchema,
      +[](void* domain, const void* schema) { return registerSchema(isNccls(domain), schema); });
  serve(segment, kMark, +[](void* domain, Payloads, std::size_t) { markUnnamed(domain); });
  serve(segment, kPush, +[](void* domain, Payloads, std::size_t) { return pushUnnamed(domain); });
  serve(segment, kPop, popRange);
  serve(segment, kStart, +[](void* domain, Payloads, std::size_t) { return startUnnamed(domain); });
  serve(segment, kEnd, +[](void* domain, std::uint64_t id, Payloads, std::size_t) { endRange(domain, id); });
  serve(segment, kDomainIsEnabled, domainIsEnabled);
  return 1;
}
