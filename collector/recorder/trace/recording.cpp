#include "collector/recorder/trace/recording.h"

#include "collector/recorder/system/posix.h"

namespace kernlane::recorder {

Recording::Recording(TraceWriter::Output output) : writer(catalog, run, std::move(output)) {
  writer.mentionsForItself = true;
}

bool Recording::admit(TrackId track, const Event& event) {
  const TrackKey& key = catalog.tracks[track];
  // CUPTI may go on through a pause, and its records come late.
  if (const TimeRange pause = windows.pauseAt(event.start); !pause.empty()) {
    if (event.end() < pause.end || key.kind == TrackKind::Calls || key.kind == TrackKind::Stream) return false;
  }
  if (key.isAmbient()) {
    ++tally.ambientEvents;
    return true;
  }
  ++(key.kind == TrackKind::Joins || key.kind == TrackKind::Overhead ? tally.otherEvents : tally.events);
  if (key.kind == TrackKind::Stream) ++tally.gpuOperations;
  tally.recent.cover(event.span());
  return true;
}

bool Recording::add(TrackId track, const Event& event, std::string_view ownName) {
  const bool isWanted = admit(track, event);
  if (isWanted) writer.add(track, event, ownName);
  return isWanted;
}

void Recording::add(TrackId track, const Event& event, std::optional<Site> site) {
  if (!admit(track, event)) return;
  if (!site) return writer.add(track, event);
  callSites.write(*site, track, event, !isProvisional_);
}

void Recording::provisionally(const std::function<void()>& add) {
  const Tally tallyBefore = tally;
  RunInfo runBefore = run;
  isProvisional_ = true;
  add();
  isProvisional_ = false;
  tally = tallyBefore;
  run = std::move(runBefore);
}

ProcessId Recording::addProcess(int pid, Process process) {
  process.serial = ++processesAdded_;
  return processesByPid[pid] = catalog.addProcess(std::move(process));
}

void Recording::endProcess(ProcessId process, Time end) {
  catalog.processes[process].end = end;
  writer.mention(process);
}

ThreadId Recording::thread(ProcessId process, std::uint64_t tid) {
  KnownThread& known = threads_[{process, tid}];
  if (known.id == ThreadId::None) writer.mention(known.id = catalog.thread(process, tid, ++threadsAdded_));
  known.isUsed = true;
  return known.id;
}

ThreadId Recording::startThread(ProcessId process, std::uint64_t tid) {
  if (catalog.threads[thread(process, tid)].start != kNoTime) threads_.erase({process, tid});
  return thread(process, tid);
}

ThreadId Recording::threadOf(int pid, std::uint32_t tid) {
  const auto known = processesByPid.find(pid);
  return thread(
      known != processesByPid.end() ? known->second : addProcess(pid, {.pid = static_cast<std::uint32_t>(pid)}), tid);
}

void Recording::retireThread(int pid, std::uint32_t tid) {
  const auto process = processesByPid.find(pid);
  if (process == processesByPid.end() || catalog.processes[process->second].pid != static_cast<std::uint32_t>(pid))
    return;
  threads_.erase({process->second, tid});
  if (tid == static_cast<std::uint32_t>(pid)) processesByPid.erase(process);
}

bool Recording::isRunning(ThreadId id) const {
  const Thread& thread = catalog.threads[id];
  const Process& process = catalog.processes[thread.process];
  if (thread.end != kNoTime || process.end != kNoTime) return false;
  // In a container with pids of its own, a tid means nothing to us.
  const auto known = processesByPid.find(static_cast<int>(process.pid));
  return known == processesByPid.end() || known->second != thread.process || !isGone(static_cast<int>(thread.tid));
}

bool Recording::isDueForRelease() const {
  // What came since the last release outlives this one. Waiting for as much again would let that grow without end.
  constexpr std::size_t kMinGrowth = 8192;
  return entryCount() >= entriesKept_ + std::max(kMinGrowth, entriesKept_ / 2);
}

void Recording::releaseUnused(const std::function<void(CatalogUse&)>& keepEntries) {
  CatalogUse use(catalog);
  // Records of a thread still come for a moment after it has ended, so it stays until it has been idle for a round.
  for (auto& [key, known] : threads_) {
    if (std::exchange(known.isUsed, false) || isRunning(known.id)) use.keep(known.id);
  }
  keepEntries(use);
  callSites.keepEntries(use);
  writer.keepEntries(use);
  absl::erase_if(threads_, [&](const auto& entry) { return !use.keeps(entry.second.id); });
  std::erase_if(processesByPid, [&](const auto& entry) { return !use.keeps(entry.second); });
  catalog.releaseAllBut(use);
  entriesKept_ = entryCount();
  ++releases;
}

void Recording::addCounter(const std::string& kernel, const std::string& counter, double value) {
  auto& [sum, count] = counters[kernel][counter];
  sum += value;
  ++count;
}

}  // namespace kernlane::recorder
