#pragma once

#include <map>
#include <set>

#include "collector/shared/wire/protocol.h"
#include "model/records/catalog.h"

namespace kernlane::recorder {

/// Counts the processes and ranks of the job that the recording does not reach.
class MissedProcesses {
 public:
  // Each completes "2 processes (a, b) ".
  static constexpr const char* kOutlived = "outlived the recording";
  static constexpr const char* kClearedEnvironment =
      "could not be recorded: whatever started that cleared the environment, which is how the collector gets in";
  static constexpr const char* kOtherUser =
      "could not be recorded: that ran as another user, or with privileges that keep the collector out";
  static constexpr const char* kWithoutCollector =
      "could not be recorded, but for switches and samples: that is linked statically or to another C library, or was "
      "started without LD_PRELOAD";
  static constexpr const char* kWithoutConnection =
      "could not be recorded: that could not reach the recorder's socket, as from a container with its own network and "
      "files";

  void count(const wire::Hello& process);
  void miss(const char* why, std::string_view name);
  void miss(wire::Miss reason, std::string_view name);
  void miss(wire::Obstacle obstacle, const wire::Hello& process);
  /// Whether a program has been missed whose name begins so. The kernel keeps only the start of a name.
  bool hasMissed(std::string_view name) const;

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
