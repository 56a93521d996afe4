#pragma once

#include <set>

#include "collector/kernels/kernel_samples.h"
#include "collector/recorder/call_sites.h"
#include "collector/recorder/capture_windows.h"
#include "collector/recorder/census.h"
#include "model/format/trace_writer.h"

namespace kernlane::recorder {

/// The trace being written, which every traced process adds to.
class Recording {
 public:
  explicit Recording(TraceWriter::Output output) : writer(catalog, run, std::move(output)) {}

  /// False if it fell in a pause.
  bool add(TrackId track, const Event& event, std::string_view ownName = {}) {
    const bool isWanted = admit(track, event);
    if (isWanted) writer.add(track, event, ownName);
    return isWanted;
  }

  void add(TrackId track, const Event& event, std::optional<Site> site) {
    if (admit(track, event)) site ? callSites.write(*site, track, event) : writer.add(track, event);
  }

  /// Of a thread that the kernel names. A statically linked program loads none of our libraries, and so never
  /// announces itself.
  ThreadId threadOf(int pid, std::uint32_t tid) {
    const auto [process, added] = processesByPid.try_emplace(pid);
    if (added) process->second = catalog.processes.add({.pid = static_cast<std::uint32_t>(pid)});
    return catalog.thread(process->second, tid);
  }

  void addCounter(const std::string& kernel, const std::string& counter, double value) {
    auto& [sum, count] = counters[kernel][counter];
    sum += value;
    ++count;
  }

  CatalogBuilder catalog;
  RunInfo run;
  TraceWriter writer;
  CallSites callSites{catalog, writer};
  CaptureWindows windows;
  Census census;
  kernels::KernelSamples kernelSamples;

  std::int64_t events = 0;  ///< Of the program's own: calls, GPU work and ranges.
  std::int64_t gpuOperations = 0;
  std::int64_t otherEvents = 0;
  std::int64_t ambientEvents = 0;
  std::int64_t dropped = 0;
  std::map<int, ProcessId> processesByPid;  ///< The latest image of each.
  /// By kernel and counter: the sum over its launches, and their number.
  std::map<std::string, std::map<std::string, std::pair<double, std::int64_t>>> counters;
  TimeRange recent = TimeRange::none();  ///< Covers what has been added since it was last reset.
  std::set<std::string> otherRanges;     ///< Some that went by while capture waited for one of another name.
  bool cudaStarted = false;
  bool captureBegan = false;
  bool wasResumed = false;
  bool watchesThreads = false;  ///< Of every process, whether or not it uses CUDA or NVTX.
  bool seesSwitches = false;
  bool readsPython = false;
  bool failed = false;  ///< Tracing could not be done, and a warning says why.

 private:
  bool admit(TrackId track, const Event& event) {
    const TrackKey& key = catalog.tracks[track];
    // CUPTI may go on through a pause, and its records come late.
    if (const TimeRange pause = windows.pauseAt(event.start); !pause.empty()) {
      if (event.end() < pause.end || key.kind == TrackKind::Calls || key.kind == TrackKind::Stream) return false;
    }
    gpuOperations += key.kind == TrackKind::Stream ? 1 : 0;
    ++(key.isAmbient()                                                   ? ambientEvents
       : key.kind == TrackKind::Joins || key.kind == TrackKind::Overhead ? otherEvents
                                                                         : events);
    if (!key.isAmbient()) recent.cover(event.span());
    return true;
  }
};

}  // namespace kernlane::recorder
