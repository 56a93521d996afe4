#pragma once

#include <atomic>
#include <cstdint>
#include <span>

#include "collector/in_process/base/loaded_objects.h"

/// Stands in for functions of libraries other than glibc, without exporting them. A program that looks for MPI, say,
/// must not find ours. So once a caller and the library have both been loaded, we change the caller's own binding: the
/// slot that the loader fills with the function's address. A binding is left alone unless it is certain which
/// definition the loader chose or would choose. Each object's relocations are read once.
namespace kernlane::preload {

class Binding {
 public:
  Binding(const dl_phdr_info& caller, const Elf64_Rela& relocation, const char* name, bool isAtStartUp)
      : caller_(caller), relocation_(relocation), name_(name), isAtStartUp_(isAtStartUp) {}

  const char* name() const { return name_; }

  /// Where a call would go. Null if that is uncertain, or if it goes to us already.
  void* definition() const;

  /// Points the binding at `replacement`, which must hand calls on to `original`. That is set to the definition, unless
  /// it holds another, in which case nothing changes and the result is false.
  bool redirect(void* replacement, std::atomic<void*>& original) const;

 private:
  std::uintptr_t slot() const { return caller_.dlpi_addr + relocation_.r_offset; }

  const dl_phdr_info& caller_;
  const Elf64_Rela& relocation_;
  const char* name_;
  bool isAtStartUp_;
};

/// It is shown every binding, so it should look at the name first.
using StandIn = void(const Binding& binding);

enum class Objects : std::uint8_t { AtStartUp, New, All };

/// Call it only within `whileNothingLoads`.
void offerBindings(Objects which, std::span<StandIn* const> standIns);

/// Calls `work` at a moment when every object in the loader's list has been relocated, and holds the list still.
void whileNothingLoads(void (*work)());

}  // namespace kernlane::preload
