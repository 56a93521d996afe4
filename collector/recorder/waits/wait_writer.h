#pragma once

#include <deque>

#include "collector/recorder/sampling/cpu_sampler.h"
#include "collector/recorder/trace/ring_reader.h"
#include "collector/recorder/waits/object_names.h"
#include "collector/recorder/waits/wake_ups.h"

namespace kernlane::recorder {

/// Writes the waits of all the job's processes, each with what it was for, its stack, and an edge from its waker.
/// A wait is held back until every process has been heard up to its end, and until its stack has been unwound.
class WaitWriter {
 public:
  WaitWriter(Recording& recording, CpuSampler& sampler)
      : recording_(recording), sampler_(sampler), names_(recording.catalog), wakeUps_(recording) {}

  void addProcess(ThreadId main) { wakeUps_.addProcess(main); }
  void addPython(ProcessId process, const wire::PythonLoaded& python) { names_.addPython(process, python); }
  void add(ThreadId thread, const wire::Wait& wait, const Received& received);
  void add(ThreadId thread, const wire::Wake& wake, Time time);
  void add(const wire::SocketPair& pair) { wakeUps_.addPair(pair); }

  /// Reads the stacks of waits that are under way at new places, or for long.
  void lookInto(ProcessId process, const wire::Ring& ring, Time now);
  /// Takes the waits that a process died in.
  void takeOpen(ProcessId process, const wire::Ring& ring, Time end);

  /// Writes a living process's waits that are under way, and goes on watching them.
  void addUnfinished(ProcessId process, const wire::Ring& ring, Unfinished which);
  /// Writes the waits that are being held back, and goes on holding them.
  void addHeld(Unfinished which);
  /// Call it after all else that keeps threads.
  void keepEntries(CatalogUse& use);

  /// Every process's messages from before `heardUntil` must have been added.
  void settle(Time heardUntil);
  /// If the run `wasCutShort`, the waits that were under way never finished.
  void finish(bool wasCutShort);

  /// Many lines of Python wait at one native site. A wait too short to be seen is taken to be where the last one was.
  std::uint64_t siteWithPython(std::uint32_t tid, std::uint64_t site, Time began = kTimeLimit) const;

 private:
  /// A wait or, if it has no call, a wake-up.
  struct Item {
    ThreadId thread{};
    TimeRange span;
    wire::Object object;
    StringId call = StringId::Empty;
    StringId objectName = StringId::Empty;
    std::uint64_t site = 0;
    bool timedOut = false;
    std::uint32_t holder = 0;
    std::optional<Waker> waker;
    bool isUnderWay = false;
  };
  /// What was last read from outside of a thread's long wait.
  struct Look {
    Time began = 0;
    Time at = 0;
    std::uint32_t holder = 0;
    std::string path;
  };

  /// The Python frames of a wait that was seen while it was under way.
  struct Sighting {
    Time began = 0;
    std::uint64_t site = 0;
    python::Frames frames;
    std::uint64_t earlierSite = 0;  ///< The wait before it may be heard of only after this one was seen.
    bool isUsed = true;             ///< Since the last release.
  };

  Site siteOf(const Item& wait) const;
  const Sighting& sight(int pid, std::uint32_t tid, const wire::OpenWait& open, Time began, std::uint64_t site);
  std::vector<Item> openWaitsOf(ProcessId process, const wire::Ring& ring, Unfinished which);
  void match(const Item& item);
  void releaseTimedOut(Time now);
  void write(const Item& wait, std::uint16_t flags = 0);

  Recording& recording_;
  CpuSampler& sampler_;
  ObjectNames names_;
  WakeUps wakeUps_;
  std::vector<Item> unmatched_;
  std::map<ThreadId, Item> timedOut_;  ///< The thread may be about to go on waiting.
  std::deque<Item> unwritten_;
  std::deque<Item> leftOpen_;
  Time nextTimedOutCheck_ = 0;
  std::map<std::uint32_t, Look> looks_;
  std::map<std::pair<std::uint32_t, std::uint64_t>, Sighting> sightings_;  ///< The latest, by tid and native site.
};

}  // namespace kernlane::recorder
