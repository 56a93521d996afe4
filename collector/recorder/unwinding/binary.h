#pragma once

#include <memory>
#include <unordered_map>

#include "collector/recorder/unwinding/inlined_calls.h"
#include "collector/recorder/unwinding/unwind_table.h"
#include "model/records/stack_writer.h"

struct Dwfl;

namespace kernlane::recorder {

/// One program or library, for all the processes that map it. It reads the file, so it works after they have gone, and
/// it never goes to a network for symbols. An offset counts from the start of the file's first mapping.
class Binary {
 public:
  explicit Binary(const procfs::Module& module);

  const UnwindRule& ruleAt(std::uint64_t offset) { return unwindTable_.ruleAt(module_, start_ + offset); }
  /// Outermost first, with inlined functions spelled out.
  const std::vector<SampledFrame>& framesAt(std::uint64_t offset);

 private:
  struct Symbol {
    std::uint64_t begin;
    std::uint64_t end;
    const char* name;
  };

  const char* symbolAt(std::uint64_t address);
  std::vector<InlinedCalls::Call> inlinedAt(std::uint64_t address);

  std::string path_;
  std::uint64_t start_;
  std::unique_ptr<Dwfl, void (*)(Dwfl*)> session_;
  Dwfl_Module* module_;
  UnwindTable unwindTable_;
  std::optional<std::vector<Symbol>> symbols_;
  std::unordered_map<Dwarf_Off, InlinedCalls> units_;
  std::unordered_map<std::uint64_t, std::vector<SampledFrame>> frames_;
};

/// A symbol without what a compiler adds to a clone of it, as in f.constprop.0, or a linker to a version.
std::string_view withoutCloneSuffix(std::string_view symbol);

}  // namespace kernlane::recorder
