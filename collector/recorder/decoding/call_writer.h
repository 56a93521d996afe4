#pragma once

#include <deque>

#include "collector/recorder/trace/ring_reader.h"
#include "model/records/call_roles.h"

namespace kernlane::recorder {

/// Writes one process's CUDA calls, and remembers what they say about GPU work that never got its times.
class CallWriter {
 public:
  CallWriter(Recording& recording, ProcessId process, int pid) : recording_(recording), process_(process), pid_(pid) {}

  void add(const wire::CallName& call, std::string_view name);
  void add(const wire::Call& call, Time end, bool isStuck = false);
  void addUnfinished(const wire::Ring& ring, Unfinished which);
  void keepEntries(CatalogUse& use) const;

  struct Recent {
    std::uint32_t correlation = 0;
    bool hasReturned = false;
    bool isProvisional = false;
    Time began = 0;
    Time end = 0;  ///< Or its start, if it never returned.
  };
  /// Null if it is not one of the latest.
  const Recent* recent(std::uint32_t correlation) const;
  /// When the last wait for a whole device began that succeeded.
  Time lastDeviceWait() const { return lastDeviceWait_; }
  /// Whether so many launches came after this call that their work cannot all be on its way.
  bool launchedMuchAfter(std::uint32_t correlation) const;

 private:
  static constexpr std::size_t kPage = 256;

  struct Known {
    StringId name = StringId::Empty;
    Role role = Role::OtherCall;
    int capturesOpened = 0;
  };

  Recording& recording_;
  ProcessId process_;
  int pid_;
  std::unordered_map<std::uint32_t, Known> known_;  ///< By callback domain and id.
  /// By correlation id, modulo their number. In pages, so that a process with few calls takes little room.
  std::unordered_map<std::size_t, std::array<Recent, kPage>> recent_;
  std::deque<std::uint32_t> lastLaunches_;
  int capturesOpen_ = 0;
  Time lastDeviceWait_ = kNoTime;
};

}  // namespace kernlane::recorder
