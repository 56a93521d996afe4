#include "collector/recorder/session/traced_process.h"

#include "collector/recorder/system/procfs.h"
#include "collector/recorder/waits/wait_writer.h"
#include "model/records/units.h"
#include "model/system/name_patterns.h"

namespace kernlane::recorder {
namespace {

/// Often enough to see the name of a thread that lives for one step.
constexpr Duration kThreadSearchEvery = 25 * kMillisecond;
/// The kernel's tick on most systems: a running thread's CPU time moves no oftener.
constexpr Duration kCpuTimeEvery = 4 * kMillisecond;

ProcessId addProcess(Recording& recording, const Arrival& first, Time earliestStart) {
  const std::optional<procfs::Status> status = procfs::processStatus(first.pid);
  return recording.addProcess(first.pid, {.pid = first.hello.pid,
                                          .name = first.hello.name,
                                          .host = hostName(),
                                          .rank = first.hello.rank,
                                          .start = std::max(earliestStart, status ? status->start : earliestStart)});
}

}  // namespace

TracedProcess::TracedProcess(Recording& recording, CpuSampler& sampler, WaitWriter& waits, const Arrival& first,
                             Time earliestStart)
    : recording_(recording),
      waits_(waits),
      pid_(first.pid),
      image_(first.hello.image),
      id_(addProcess(recording, first, earliestStart)),
      messages_(recording, sampler, waits, id_, pid_) {
  CatalogBuilder& catalog = recording.catalog;
  Thread& main = catalog.threads[recording_.thread(id_, first.hello.pid)];
  main.name = first.hello.name;
  main.start = catalog.processes[id_].start;
}

void TracedProcess::attach(Arrival arrival) {
  if (arrival.ring) rings_.push_back(std::move(arrival.ring));
  if (arrival.activity && !buffers_) {
    buffers_.emplace(std::move(arrival.activity), recording_, RecordDecoder(recording_, id_, pid_, messages_.names()));
    recording_.cudaStarted = true;
  }
}

std::size_t TracedProcess::takeWhatIsReady(bool isGone) {
  const std::vector<std::uint32_t> full = buffers_ ? buffers_->fullBuffers() : std::vector<std::uint32_t>();
  std::size_t bytes = full.size() * wire::kBufferSize;
  for (const Mapping<wire::Ring>& ring : rings_) bytes += messages_.decode(*ring, isGone);
  if (buffers_) buffers_->consume(full);
  return bytes;
}

bool TracedProcess::poll(Time now) {
  const bool isPaused = recording_.windows.isPaused();
  const wire::RecorderState state = isPaused ? wire::RecorderState::Paused : wire::RecorderState::Recording;
  for (const Mapping<wire::Ring>& ring : rings_) {
    if (ring->recorderState != state) ring->recorderState = state;
    if (ring->siteEpoch != recording_.releases) ring->siteEpoch = recording_.releases;
    if (ring->threadsWithoutSlot != 0 && ring->threadsWithoutSlot.exchange(0) != 0) {
      recording_.run.warn(
          fmt::format("A process had over {} threads that wait, or {} that call CUDA. The waits of the rest have no "
                      "stacks, and what they were in at the end is missing.",
                      formatCount(wire::kWaitSlots), formatCount(wire::kCallSlots)));
    }
  }
  const std::size_t bytes = takeWhatIsReady(false);
  if (buffers_) buffers_->watch(now);
  // In a container with pids of its own, the threads that we see have other numbers than those in the records.
  const bool sharesOurPids = recording_.catalog.processes[id_].pid == static_cast<std::uint32_t>(pid_);
  const bool isTraced = buffers_ || messages_.sawNvtx();
  if (sharesOurPids && !isPaused && (isTraced || recording_.watchesThreads)) {
    if (now >= nextThreadSearch_) findThreads();
    if (now >= nextSample_ && (isTraced || !recording_.seesSwitches)) sampleCpuTime(wire::now());
    for (const Mapping<wire::Ring>& ring : rings_) waits_.lookInto(id_, *ring, now);
  }
  return bytes >= wire::kRingSize / 8;
}

void TracedProcess::findThreads() {
  const Time began = wire::now();
  for (const int tid : procfs::threadsOf(pid_)) {
    const std::optional<procfs::Status> status = procfs::threadStatus(pid_, tid);
    if (!status) continue;
    const ThreadId id = recording_.thread(id_, tid);
    // It is on its way out, or it is a new thread with an old tid that we have yet to hear from.
    if (recording_.catalog.threads[id].end != kNoTime) continue;
    if (!threads_.contains(tid) || threads_[tid].id != id) threads_[tid] = {id};
    messages_.suggestName(id, status->name);
  }
  nextThreadSearch_ = nextTurn(began, kThreadSearchEvery);
}

void TracedProcess::sampleCpuTime(Time now) {
  for (auto entry = threads_.begin(); entry != threads_.end();) {
    SampledThread& thread = entry->second;
    const std::optional<Duration> spent = procfs::threadCpuTime(pid_, entry->first);
    const bool changed = spent && *spent != thread.last.value;
    const TrackId track = recording_.catalog.threadTrack(TrackKind::CpuTime, thread.id);
    // A stretch without change is stored as its two ends.
    if ((changed || !spent) && !thread.lastIsWritten) recording_.writer.add(track, thread.last);
    if (!spent) {
      entry = threads_.erase(entry);
      continue;
    }
    thread.last = {wire::now(), *spent};
    thread.lastIsWritten = changed;
    if (changed) recording_.writer.add(track, thread.last);
    ++entry;
  }
  nextSample_ = nextTurn(now, kCpuTimeEvery);
}

void TracedProcess::requestFlush() {
  if (buffers_) buffers_->requestFlush();
}

/// CUPTI gives its records to whoever asked last, and says nothing. But our callbacks go on seeing calls.
void TracedProcess::checkForAnotherProfiler(Time end) {
  const auto [lastId, lastEnd] = buffers_->decoder().lastWork();
  if (recording_.tally.dropped > 0 || recording_.failed || !messages_.names().calls.launchedMuchAfter(lastId)) return;
  recording_.run.markLoss({std::max(lastEnd, recording_.catalog.processes[id_].start), end},
                          "Taken by another profiler");
  recording_.run.warn(
      "Another profiler in the program, such as torch.profiler, took CUPTI over, so later GPU work is missing here "
      "and may be missing from its trace too. Turn it off to record with Kernlane, or run without Kernlane and open "
      "its JSON here.");
}

void TracedProcess::addUnfinished(Unfinished which) {
  for (const Mapping<wire::Ring>& ring : rings_) {
    waits_.addUnfinished(id_, *ring, which);
    messages_.addUnfinishedCalls(*ring, which);
  }
  if (buffers_) buffers_->addUnfinished(which);
  messages_.addUnfinished(which);
}

void TracedProcess::keepEntries(CatalogUse& use) {
  use.keep(id_);
  // Where CPU time is not sampled, nothing else lets go of the threads that have ended.
  std::erase_if(threads_, [&](const auto& entry) { return entry.second.lastIsWritten && !use.keeps(entry.second.id); });
  for (const auto& entry : threads_) use.keep(entry.second.id);
  if (buffers_) buffers_->decoder().keepEntries(use);
  messages_.keepEntries(use);
}

void TracedProcess::finish(Time end) {
  takeWhatIsReady(true);
  for (const Mapping<wire::Ring>& ring : rings_) {
    waits_.takeOpen(id_, *ring, end);
    messages_.addUnfinishedCalls(*ring, {end});
  }
  if (buffers_) buffers_->finish(end);
  if (buffers_) checkForAnotherProfiler(end);
  messages_.finish(end);
  for (const auto& [tid, thread] : threads_) {
    if (thread.lastIsWritten) continue;
    recording_.writer.add(recording_.catalog.threadTrack(TrackKind::CpuTime, thread.id), thread.last);
  }
  recording_.endProcess(id_, end);
}

}  // namespace kernlane::recorder
