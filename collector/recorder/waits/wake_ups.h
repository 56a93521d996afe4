#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>

#include "collector/recorder/system/procfs.h"
#include "collector/recorder/trace/recording.h"
#include "collector/shared/wire/messages.h"

namespace kernlane::recorder {

/// Who ended a wait, and when.
struct Waker {
  ThreadId thread = ThreadId::None;
  Time time = 0;
  Basis basis = Basis::Recorded;
};

/// Remembers who last released, signalled or wrote to each object in the job. It must be told and asked in order of
/// time.
class WakeUps {
 public:
  explicit WakeUps(const Recording& recording) : recording_(recording), catalog_(recording.catalog) {}

  void addProcess(ThreadId main);
  void addPair(const wire::SocketPair& pair);
  void add(ThreadId thread, wire::Object object, Time time);

  std::optional<Waker> wakerOf(ThreadId waiter, wire::Object object, TimeRange wait);

  /// Forgets the threads that nothing else keeps.
  void forgetReleased(const CatalogUse& use);

 private:
  using Key = std::tuple<wire::ObjectKind, std::uint64_t, std::uint32_t>;
  /// The latest first. One may be the waiter's own, and one may have come after a wait whose message was late.
  using Recent = std::array<Waker, 4>;

  Key keyOf(wire::Object object, ThreadId within = ThreadId::None) const;
  std::optional<Waker> latest(const Key& key, ThreadId waiter, TimeRange span, Basis basis = Basis::Recorded) const;
  std::optional<Waker> child(ThreadId waiter, std::uint64_t pid, Time end) const;
  std::optional<Waker> otherEndOfPipe(ThreadId waiter, std::uint64_t inode, TimeRange wait);
  bool mayBeShared(ThreadId waiter, wire::Object object, Time time);

  struct SharedMemory {
    Time readAt = kNoTime;
    std::optional<std::vector<procfs::AddressRange>> ranges;
  };

  const Recording& recording_;
  const Catalog& catalog_;
  absl::flat_hash_map<Key, Recent> recent_;
  absl::flat_hash_map<std::uint64_t, std::uint64_t> peers_;
  absl::flat_hash_map<std::uint64_t, ThreadId> mains_;         ///< By pid.
  absl::flat_hash_map<std::uint64_t, ThreadId> lastChildren_;  ///< By the parent's tid.
  absl::flat_hash_map<std::uint64_t, std::uint32_t> pipeWriters_;
  absl::flat_hash_map<ProcessId, SharedMemory> sharedMemory_;
};

}  // namespace kernlane::recorder
