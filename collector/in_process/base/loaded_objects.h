#pragma once

#include <link.h>

#include <cstdint>
#include <span>
#include <string_view>

/// Reads the symbol tables of the program and its libraries where the loader has mapped them. Unlike dlsym, this
/// allocates nothing, runs no constructor, leaves dlerror alone, and sees libraries that were loaded privately.
namespace kernlane::wire {

class LoadedObject {
 public:
  LoadedObject(std::uintptr_t base, const Elf64_Dyn* dynamicSection);
  explicit LoadedObject(const dl_phdr_info& info);

  /// The default version of a symbol that this object defines, or null.
  const Elf64_Sym* definitionOf(const char* name) const;
  /// The same symbol's address, or null.
  void* addressOf(const char* name) const;

  std::uintptr_t base() const { return base_; }
  const char* symbolName(std::uint32_t index) const { return names_ + symbols_[index].st_name; }
  /// The relocations that may name a symbol: those of calls, and the others.
  std::span<const Elf64_Rela> callRelocations() const { return callRelocations_; }
  std::span<const Elf64_Rela> dataRelocations() const { return dataRelocations_; }

 private:
  bool defines(std::uint32_t index, const char* name) const;

  std::uintptr_t base_;
  const Elf64_Sym* symbols_ = nullptr;
  const char* names_ = nullptr;
  const Elf64_Half* versions_ = nullptr;
  const std::uint32_t* gnuHash_ = nullptr;
  const std::uint32_t* systemVHash_ = nullptr;
  std::span<const Elf64_Rela> callRelocations_;
  std::span<const Elf64_Rela> dataRelocations_;
};

/// Calls `visit(info)` in the order of loading, until it returns true. No object comes or goes meanwhile.
template <class Visit>
bool anyLoadedObject(Visit visit) {
  const auto call = [](dl_phdr_info* info, std::size_t, void* own) {
    return (*static_cast<Visit*>(own))(*info) ? 1 : 0;
  };
  return dl_iterate_phdr(call, &visit) != 0;
}

/// The object's segment of this type that holds the address, or null.
const Elf64_Phdr* segmentHolding(const dl_phdr_info& object, std::uintptr_t address, std::uint32_t type = PT_LOAD);

/// The address of a symbol in the first object that defines it, or null.
void* findSymbol(const char* name);

// Sanitizers replace the C library's string functions with their own, which may not be ready when we need these.
constexpr bool startsWith(const char* text, std::string_view start) {
  for (const char letter : start) {
    if (*text++ != letter) return false;
  }
  return true;
}
constexpr bool isSameName(const char* a, const char* b) {
  for (; *a == *b; ++a, ++b) {
    if (*a == '\0') return true;
  }
  return false;
}

/// The part of a path after its last slash.
constexpr std::string_view fileNameOf(std::string_view path) {
  path.remove_prefix(path.rfind('/') + 1);
  return path;
}

}  // namespace kernlane::wire
