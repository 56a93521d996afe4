#include "collector/preload/code_owners.h"

#include <algorithm>
#include <array>
#include <atomic>

namespace kernlane::preload {
namespace {

struct Library {
  std::atomic<std::uintptr_t> begin;
  std::atomic<std::uintptr_t> end;
  std::atomic<CodeOwner> owner;
};
constinit std::array<Library, 4> libraries{};

}  // namespace

extern "C" [[gnu::visibility("default")]] void kernlaneNoteCode(std::uintptr_t begin, std::uintptr_t end,
                                                                CodeOwner owner) {
  auto* const unused = std::ranges::find(libraries, 0, [](const Library& library) { return library.end.load(); });
  if (unused == libraries.end()) return;
  unused->owner = owner;
  unused->begin = begin;
  unused->end = end;
}

CodeOwner ownerOf(const void* code) {
  const auto address = reinterpret_cast<std::uintptr_t>(code);
  for (const Library& library : libraries) {
    if (address < library.end && address >= library.begin) return library.owner;
  }
  return CodeOwner::Program;
}

}  // namespace kernlane::preload
