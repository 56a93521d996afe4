#include "model/records/event.h"

#include <absl/strings/str_split.h>

namespace kernlane {

const char* kindName(EventKind kind) {
  constexpr std::array kNames{"api",      "kernel",      "memcpy",   "memset",   "migration", "page_fault",
                              "range",    "mark",        "operator", "overhead", "driver",    "join",
                              "function", "system_call", "runnable", "asleep",   "spin",      "tensors"};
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

CopyKind copyKindIn(std::string_view name) {
  using enum CopyKind;
  // A stands for a CUDA array, which lives on the device.
  constexpr std::pair<CopyKind, std::string_view> kSpellings[] = {
      {HostToDevice, "HtoD HtoA H2D HostToDevice Host-to-Device HostToArray Host-to-Array"},
      {DeviceToHost, "DtoH AtoH D2H DeviceToHost Device-to-Host ArrayToHost Array-to-Host"},
      {DeviceToDevice, "DtoD DtoA AtoD AtoA D2D DeviceToDevice Device-to-Device Device-to-Array Array-to-Device"},
      {HostToHost, "HtoH H2H HostToHost Host-to-Host"},
      {Peer, "PtoP P2P PeerToPeer Peer-to-Peer"}};
  for (const auto& [kind, spellings] : kSpellings) {
    for (const std::string_view spelling : absl::StrSplit(spellings, ' ')) {
      if (name.find(spelling) != std::string_view::npos) return kind;
    }
  }
  return Unknown;
}

MemoryKind memoryKindNamed(std::string_view text) {
  for (std::size_t i = 1; i <= indexOf(MemoryKind::Last); ++i) {
    if (text.starts_with(memoryName(static_cast<MemoryKind>(i)))) return static_cast<MemoryKind>(i);
  }
  return MemoryKind::Unknown;
}

}  // namespace kernlane
