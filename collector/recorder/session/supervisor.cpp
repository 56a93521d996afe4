#include "collector/recorder/session/supervisor.h"

#include <poll.h>

#include "collector/recorder/system/procfs.h"
#include "model/records/units.h"

namespace kernlane::recorder {
namespace {

constexpr Duration kFrameInterval = 250 * kMillisecond;
/// With nothing new, a frame only says that what was under way still is.
constexpr Duration kIdleFrameInterval = 500 * kMillisecond;
constexpr Duration kLifeCheckInterval = 20 * kMillisecond;

}  // namespace

Supervisor::Supervisor(const RecordOptions& options, Listener& listener, Signals& signals, Program& program,
                       Recording& recording, CpuSampler& sampler, Time launchedAt)
    : options_(options),
      listener_(listener),
      signals_(signals),
      program_(program),
      recording_(recording),
      sampler_(sampler),
      waits_(recording, sampler),
      ending_(options, program, launchedAt, [this] { return requestFlush(); }),
      launchedAt_(launchedAt) {
  recording.writer.addUnfinished = [this] { addUnfinished({.until = wire::now(), .isThorough = false}); };
}

Supervisor::~Supervisor() { recording_.writer.addUnfinished = nullptr; }

void Supervisor::run(const std::function<void(Time)>& eachTurn) {
  for (;;) {
    const Time now = wire::now();
    admitArrivals();
    if (!program_.attend(now, recording_.missed) || ending_.hasGivenUp()) break;
    bool isBehind = false;
    for (TracedProcess& process : processes_) {
      isBehind |= process.poll(now);
      if (recording_.writer.isFull()) recording_.writer.flush();
    }
    sampler_.poll();
    waits_.settle(now);
    if (now >= nextLifeCheck_) retireTheDead(now);
    closeFrame(now);
    while (const std::optional<Signals::Signal> signal = signals_.next(wire::now())) ending_.onSignal(*signal, now);
    ending_.keepDeadlines(now);
    eachTurn(now);
    if (!isBehind) waitForNews();
  }
  finish();
}

void Supervisor::closeFrame(Time now) {
  const bool isDue = recording_.writer.hasPending()
                         ? now - lastFrame_ >= kFrameInterval
                         : now - lastFrame_ >= kIdleFrameInterval && recording_.windows.wants(now);
  // A thread's last samples must have come before it is released.
  const bool releases =
      recording_.isDueForRelease() && now - lastRelease_ >= kFrameInterval && sampler_.settledUntil() > lastRelease_;
  if (!isDue && !releases && !recording_.writer.isFull()) return;
  lastFrame_ = now;
  watchWallClock();
  recording_.writer.flush();
  if (!releases) return;
  lastRelease_ = now;
  recording_.releaseUnused([this](CatalogUse& use) {
    sampler_.keepEntries(use);
    for (TracedProcess& process : processes_) process.keepEntries(use);
    waits_.keepEntries(use);
  });
}

void Supervisor::watchWallClock() {
  const auto [lead, error] = wire::compareClock([] { return wire::timeOn(CLOCK_REALTIME); });
  if (std::abs(lead) - error < kMillisecond) return;
  recording_.run.properties["Wall clock"] =
      fmt::format("stepped {} by {} during the run, which the trace's times ignore",
                  lead > 0 ? "forwards" : "backwards", formatDuration(std::abs(lead)));
}

void Supervisor::finish() {
  const Time end = wire::now();
  recording_.writer.addUnfinished = nullptr;
  admitArrivals();
  if (ending_.hasGivenUp()) {
    for (const int pid : program_.processes()) {
      if (const auto status = procfs::processStatus(pid))
        recording_.missed.miss(MissedProcesses::kOutlived, status->name);
    }
  } else {
    while (const std::optional<Signals::Signal> signal = signals_.next(wire::now(), true)) {
      if (signal->wentToGroup) ending_.onSignal(*signal, end);
    }
  }
  if (listener_.mayHaveOverflowed())
    recording_.run.warn("Some processes may not be recorded, since thousands started while the recorder stood still.");
  watchWallClock();
  for (TracedProcess& process : processes_) process.finish(end);
  sampler_.finish([this](std::int64_t left) {
    options_.say(fmt::format("naming the functions of {} more", countOf(left, "stack")));
  });
  waits_.finish(!stopReason().empty() || WIFSIGNALED(program_.waitStatus().value_or(0)));
}

void Supervisor::addUnfinished(Unfinished which) {
  recording_.provisionally([&] {
    for (TracedProcess& process : processes_) process.addUnfinished(which);
    waits_.addHeld(which);
    if (which.includes(sampler_.settledUntil())) recording_.callSites.addWaiting();
  });
}

void Supervisor::admitArrivals() {
  while (std::optional<Arrival> arrival = listener_.next()) {
    if (arrival->obstacle) {
      recording_.missed.miss(*arrival->obstacle, arrival->hello);
      continue;
    }
    recording_.missed.count(arrival->hello);
    program_.noteConnected(arrival->pid, arrival->hello.name);
    auto process = std::ranges::find(processes_, arrival->pid, &TracedProcess::pid);
    Time earliestStart = launchedAt_;
    if (process != processes_.end() && process->image() != arrival->hello.image) {  // it called exec
      earliestStart = wire::now();
      process->finish(earliestStart);
      processes_.erase(std::exchange(process, processes_.end()));
    }
    if (process == processes_.end())
      process = processes_.emplace(process, recording_, sampler_, waits_, *arrival, earliestStart);
    if (arrival->samples) sampler_.attach(arrival->pid, std::move(arrival->samples));
    process->attach(std::move(*arrival));
  }
}

void Supervisor::retireTheDead(Time now) {
  nextLifeCheck_ = now + kLifeCheckInterval;
  std::set<int> dead;
  for (const TracedProcess& process : processes_) {
    const std::optional<procfs::Status> status = procfs::processStatus(process.pid());
    if (!status || !status->running) dead.insert(process.pid());
  }
  if (dead.empty()) return;
  admitArrivals();  // a last segment may have been sent just before the end
  processes_.remove_if([&](TracedProcess& process) {
    if (dead.contains(process.pid())) process.finish(wire::now());
    return dead.contains(process.pid());
  });
}

bool Supervisor::requestFlush() {
  for (TracedProcess& process : processes_) process.requestFlush();
  return recording_.cudaStarted;
}

void Supervisor::waitForNews() {
  // The names of new kernels can be read only while the process lives, so CUDA is watched closely.
  const int milliseconds = usesCuda() ? 1 : 4;
  std::vector<pollfd> news{{signals_.descriptor(), POLLIN, 0}};
  for (const int descriptor : listener_.descriptors()) news.push_back({descriptor, POLLIN, 0});
  poll(news.data(), news.size(), milliseconds);
}

}  // namespace kernlane::recorder
