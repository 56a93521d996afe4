#pragma once

#include <map>
#include <memory>

#include "collector/recorder/unwinding/raw_stack.h"
#include "collector/recorder/unwinding/sampled_stack.h"

namespace kernlane::recorder {

class Binary;

/// Unwinds and names the stacks of all the job's processes. What it learns of a file serves every process that maps it.
class Unwinder {
 public:
  Unwinder();
  ~Unwinder();

  /// Outermost first, with inlined functions spelled out. Stacks deeper than the sample's copy lose their outer part.
  SampledStack unwind(const RawStack& raw);

  /// A long job may compile and load new libraries without end.
  void forgetFilesUnusedSince(Time time);

 private:
  struct KnownBinary {
    std::unique_ptr<Binary> binary;
    Time lastUsed = 0;
  };
  struct Location {
    const procfs::Module* module = nullptr;
    Binary* binary = nullptr;
    std::uint64_t offset = 0;
  };

  Location locate(const RawStack& raw, std::uint64_t address);
  std::vector<Location> locationsOf(const RawStack& raw);

  /// By inode and path.
  std::map<std::tuple<std::uint64_t, std::string>, KnownBinary, std::less<>> binaries_;
};

}  // namespace kernlane::recorder
