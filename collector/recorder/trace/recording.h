#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <set>

#include "collector/recorder/kernels/kernel_samples.h"
#include "collector/recorder/trace/call_sites.h"
#include "collector/recorder/trace/capture_windows.h"
#include "collector/recorder/trace/missed_processes.h"
#include "model/format/trace_writer.h"

namespace kernlane::recorder {

/// What to write of all that is under way.
struct Unfinished {
  Time until = 0;
  /// A frame in the middle of a run is not the last for long, so it leaves out what began only lately, and totals that
  /// are dear to repeat.
  bool isThorough = true;

  bool includes(Time began) const { return isThorough || until - began >= kMinAge; }

  /// With the time between frames, this keeps what a killed recorder loses under a second.
  static constexpr Duration kMinAge = 400 * kMillisecond;
};

/// The trace being written, which every traced process adds to.
///
/// Its memory stays flat because each frame of the file stands alone. Now and then, every holder of the catalog's ids
/// says which it still needs, through a function named `keepEntries`, and the rest are released. An id that is held
/// and not kept comes to mean something else.
class Recording {
 public:
  explicit Recording(TraceWriter::Output output);

  /// False if it fell in a pause.
  bool add(TrackId track, const Event& event, std::string_view ownName = {});
  void add(TrackId track, const Event& event, std::optional<Site> site);

  /// Runs `add` as a trial: what it adds reaches only the writer, and is neither counted nor warned of.
  void provisionally(const std::function<void()>& add);
  bool isProvisional() const { return isProvisional_; }

  /// `pid` is the number that we know it by, which differs from its own inside a container.
  ProcessId addProcess(int pid, Process process);
  void endProcess(ProcessId process, Time end);

  /// The thread that has this tid now.
  ThreadId thread(ProcessId process, std::uint64_t tid);
  /// The same for a thread that says that it has just started, and so is not one that had the tid before.
  ThreadId startThread(ProcessId process, std::uint64_t tid);
  /// Of a thread that the kernel names. A statically linked program loads none of our libraries, and so never
  /// announces itself.
  ThreadId threadOf(int pid, std::uint32_t tid);
  bool knowsThread(ProcessId process, std::uint64_t tid) const { return threads_.contains({process, tid}); }
  /// For a thread that has been found gone. The next with its tid is another.
  void retireThread(int pid, std::uint32_t tid);

  /// Whether enough has been added since the last release to make another worth its time.
  bool isDueForRelease() const;
  /// Call it straight after a frame has been closed, and at most once for each frame.
  void releaseUnused(const std::function<void(CatalogUse&)>& keepEntries);

  void addCounter(const std::string& kernel, const std::string& counter, double value);

  struct Tally {
    std::int64_t events = 0;  ///< Of the program's own: calls, GPU work and ranges.
    std::int64_t gpuOperations = 0;
    std::int64_t otherEvents = 0;
    std::int64_t ambientEvents = 0;
    std::int64_t dropped = 0;
    TimeRange recent = TimeRange::none();  ///< Covers what has been added since it was last reset.
  };

  CatalogBuilder catalog;
  RunInfo run;
  TraceWriter writer;
  CallSites callSites{catalog, writer};
  CaptureWindows windows;
  MissedProcesses missed;
  kernels::KernelSamples kernelSamples;
  Tally tally;
  std::map<int, ProcessId> processesByPid;  ///< The latest image of each.
  /// By kernel and counter: the sum over its launches, and their number.
  std::map<std::string, std::map<std::string, std::pair<double, std::int64_t>>> counters;
  std::set<std::string> otherRanges;  ///< Some that went by while capture waited for one of another name.
  std::uint32_t releases = 0;
  bool cudaStarted = false;
  bool captureBegan = false;
  bool wasResumed = false;
  bool watchesThreads = false;  ///< Of every process, whether or not it uses CUDA or NVTX.
  bool seesSwitches = false;
  bool readsPython = false;
  bool failed = false;  ///< Tracing could not be done, and a warning says why.

 private:
  struct KnownThread {
    ThreadId id = ThreadId::None;
    bool isUsed = false;  ///< Since the last release.
  };

  bool admit(TrackId track, const Event& event);
  bool isRunning(ThreadId thread) const;
  std::size_t entryCount() const { return catalog.entryCount() + callSites.size(); }

  absl::flat_hash_map<std::pair<ProcessId, std::uint64_t>, KnownThread> threads_;
  std::uint32_t processesAdded_ = 0;
  std::uint64_t threadsAdded_ = 0;
  std::size_t entriesKept_ = 0;
  bool isProvisional_ = false;
};

}  // namespace kernlane::recorder
