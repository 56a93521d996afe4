#pragma once

#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "collector/sampling/raw_stack.h"
#include "collector/sampling/sampled_stack.h"

struct Dwfl;
struct Dwfl_Module;

namespace kernlane::recorder {

/// Unwinds and names one process's samples from the files that it has mapped, so it works after the process has gone.
/// It needs no frame pointers, and never goes to a network for symbols.
class AddressSpace {
 public:
  AddressSpace();
  AddressSpace(const AddressSpace&) = delete;
  ~AddressSpace();

  const std::vector<procfs::Module>& modules() const { return modules_; }
  void setModules(const std::vector<procfs::Module>& modules);
  /// Outermost first, with inlined functions spelled out. Stacks deeper than the sample's copy lose their outer part.
  SampledStack unwind(const RawStack& sample);

 private:
  struct Symbol {
    std::uint64_t end;
    const char* name;
  };

  std::vector<std::uint64_t> addressesOf(const RawStack& sample);
  const std::vector<SampledFrame>& framesAt(std::uint64_t address);
  const char* symbolAt(Dwfl_Module* module, std::uint64_t address);

  Dwfl* session_;
  bool attached_ = false;
  const RawStack* current_ = nullptr;
  std::vector<procfs::Module> modules_;
  std::unordered_map<std::uint64_t, std::vector<SampledFrame>> frames_;
  std::map<Dwfl_Module*, std::map<std::uint64_t, Symbol>> symbols_;
};

}  // namespace kernlane::recorder
