#include "collector/recorder/decoding/record_sizes.h"

#include <cupti_activity.h>

namespace kernlane::recorder {
namespace {

// As cuptiGetVersion gives them. The sizes of 12.3, 12.5 and 13.3 on are not known. 11.8 gives the same as 12.1.
enum Version : std::uint32_t {
  kCupti121 = 18,
  kCupti122 = 20,
  kCupti123 = 21,
  kCupti124 = 22,
  kCupti125 = 23,
  kCupti126 = 24,
  kCupti128 = 26,
  kCupti130 = 130000,
  kCupti131 = 130100,
  kCupti132 = 130200,
  kCupti133 = 130300
};

struct Size {
  CUpti_ActivityKind kind;
  Version since;
  std::size_t bytes;
};

/// From each release's cupti_activity.h. Of a kind's rows, the later ones come later.
constexpr Size kSizes[] = {
    {CUPTI_ACTIVITY_KIND_RUNTIME, kCupti121, 40},
    {CUPTI_ACTIVITY_KIND_DRIVER, kCupti121, 40},
    {CUPTI_ACTIVITY_KIND_INTERNAL_LAUNCH_API, kCupti121, 40},
    {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, kCupti121, 208},
    {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, kCupti130, 216},
    {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, kCupti131, 224},
    {CUPTI_ACTIVITY_KIND_MEMCPY, kCupti121, 88},
    {CUPTI_ACTIVITY_KIND_MEMCPY, kCupti128, 96},
    {CUPTI_ACTIVITY_KIND_MEMCPY2, kCupti121, 96},
    {CUPTI_ACTIVITY_KIND_MEMSET, kCupti121, 88},
    {CUPTI_ACTIVITY_KIND_MEMORY2, kCupti121, 120},
    {CUPTI_ACTIVITY_KIND_MEMORY2, kCupti126, 128},
    {CUPTI_ACTIVITY_KIND_STREAM, kCupti121, 24},
    {CUPTI_ACTIVITY_KIND_CONTEXT, kCupti121, 16},
    {CUPTI_ACTIVITY_KIND_CONTEXT, kCupti124, 24},
    {CUPTI_ACTIVITY_KIND_CONTEXT, kCupti126, 32},
    {CUPTI_ACTIVITY_KIND_CONTEXT, kCupti131, 40},
    {CUPTI_ACTIVITY_KIND_DEVICE, kCupti121, 176},
    {CUPTI_ACTIVITY_KIND_DEVICE, kCupti122, 184},
    {CUPTI_ACTIVITY_KIND_DEVICE, kCupti132, 192},
    {CUPTI_ACTIVITY_KIND_OVERHEAD, kCupti121, 40},
    {CUPTI_ACTIVITY_KIND_OVERHEAD, kCupti124, 56},
    {CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER, kCupti121, 64},
    {CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER, kCupti128, 104},
    {CUPTI_ACTIVITY_KIND_ENVIRONMENT, kCupti121, 40},
};

}  // namespace

bool knowsRecordSizes(std::uint32_t cuptiVersion) {
  return cuptiVersion >= kCupti121 && cuptiVersion < kCupti133 && cuptiVersion != kCupti123 &&
         cuptiVersion != kCupti125;
}

std::size_t recordSize(std::uint32_t kind, std::uint32_t cuptiVersion) {
  std::size_t bytes = 0;
  for (const Size& size : kSizes) {
    if (size.kind == kind && size.since <= cuptiVersion) bytes = size.bytes;
  }
  return knowsRecordSizes(cuptiVersion) ? bytes : 0;
}

}  // namespace kernlane::recorder
