#include "model/records/event.h"

namespace kernlane {

const char* kindName(EventKind kind) {
  constexpr std::array kNames{"api",   "kernel", "memcpy",   "memset",   "migration", "page_fault",
                              "range", "mark",   "operator", "overhead", "driver",    "join"};
  static_assert(kNames.size() == indexOf(EventKind::Last) + 1);
  return kNames[indexOf(kind)];
}

const char* directionName(CopyKind kind) {
  constexpr std::array kNames{"", "HtoD", "DtoH", "DtoD", "HtoH", "PtoP"};
  static_assert(kNames.size() == indexOf(CopyKind::Last) + 1);
  return kNames[indexOf(kind)];
}

const char* memoryName(MemoryKind kind) {
  constexpr std::array kNames{"", "Pageable", "Pinned", "Device", "Array", "Managed"};
  static_assert(kNames.size() == indexOf(MemoryKind::Last) + 1);
  return kNames[indexOf(kind)];
}

}  // namespace kernlane
