#pragma once

#include <map>
#include <set>

#include "collector/wire/protocol.h"
#include "model/records/catalog.h"

namespace kernlane::recorder {

/// Counts the processes and ranks of the job that the recording does not reach.
class Census {
 public:
  /// Each completes "2 processes (a, b) ".
  static constexpr const char* kOutlived = "outlived the recording";
  static constexpr const char* kLostVariables =
      "could not be recorded: whatever started that cleared the environment, which is how the collector gets in";

  void count(const wire::Hello& process);
  void miss(const char* why, std::string_view name);
  void miss(wire::Obstacle obstacle, const wire::Hello& process);

  /// Adds a warning for each cause, and says whether there was any. `program` is the one that we started.
  bool report(const std::string& program, RunInfo& run) const;

 private:
  struct Missed {
    std::int64_t count = 0;
    std::set<std::string> someNames;
  };

  std::map<std::string, Missed> missed_;
  std::pair<std::uint32_t, std::uint64_t> lastObstructed_;
  std::set<int> ranks_;
  int ranksInJob_ = 0;
};

}  // namespace kernlane::recorder
