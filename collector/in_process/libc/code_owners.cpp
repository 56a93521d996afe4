#include "collector/in_process/libc/code_owners.h"

#include <algorithm>
#include <array>
#include <atomic>

#include "collector/in_process/base/loaded_objects.h"

namespace kernlane::preload {
namespace {

struct OwnedCode {
  std::string_view fileName;  ///< How the library's name begins.
  CodeOwner owner;
  std::atomic<std::uintptr_t> begin;
  std::atomic<std::uintptr_t> end;
};
constinit OwnedCode ownedCode[] = {{"libcuda.", CodeOwner::Driver}, {"libcupti.", CodeOwner::Profiler}};

}  // namespace

void findCodeOwners() {
  for (OwnedCode& code : ownedCode) {
    const bool isLoaded = wire::anyLoadedObject([&](const dl_phdr_info& object) {
      if (!wire::fileNameOf(object.dlpi_name).starts_with(code.fileName)) return false;
      std::uintptr_t size = 0;
      for (const Elf64_Phdr& segment : std::span(object.dlpi_phdr, object.dlpi_phnum))
        size = std::max(size, segment.p_vaddr + segment.p_memsz);
      code.begin = object.dlpi_addr;
      code.end = object.dlpi_addr + size;
      return true;
    });
    if (!isLoaded) code.end = 0;
  }
}

CodeOwner ownerOf(const void* code) {
  const auto address = reinterpret_cast<std::uintptr_t>(code);
  for (const OwnedCode& library : ownedCode) {
    if (address < library.end && address >= library.begin) return library.owner;
  }
  return CodeOwner::Program;
}

}  // namespace kernlane::preload
