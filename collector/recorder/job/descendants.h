#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "collector/recorder/trace/missed_processes.h"

namespace kernlane::recorder {

/// The processes of the job. Adopting its orphans would keep them in sight, but a daemon may wait for its parent to be
/// init. So a process is known by its having connected, by its parent, or by our socket's name in its environment.
class Descendants {
 public:
  /// Make it before the program starts: what is running by then is not the job's.
  explicit Descendants(std::string socketName);

  /// `name` is the one that it connected under, if it has.
  void add(int pid, std::string_view name = {});
  /// Looks for new processes, and lets go of those that have ended. Returns false if the job is known to have ended.
  bool search();
  /// As of the last search.
  std::vector<int> pids() const;

  /// Names those that have run for a while without reaching us.
  void reportUnreached(MissedProcesses& missed);

 private:
  struct Member {
    std::string name;
    std::string connectedAs;
    Time namedSince = 0;
    Time start = kNoTime;
    bool isChecked = false;
  };

  /// Returns false if it could not tell for every process.
  bool admitNewcomers();

  std::string socketName_;
  std::map<int, Member> members_;
  std::set<int> strangers_;
};

}  // namespace kernlane::recorder
