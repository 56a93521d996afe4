#include "collector/recorder/supervisor.h"

#include <poll.h>

#include "collector/recorder/procfs.h"

namespace kernlane::recorder {
namespace {

constexpr Duration kFrameInterval = 250 * kMillisecond;
constexpr Duration kLifeCheckInterval = 20 * kMillisecond;

}  // namespace

Supervisor::Supervisor(const RecordOptions& options, Listener& listener, Signals& signals, Program& program,
                       Recording& recording, CpuSampler& sampler, Time launchedAt)
    : listener_(listener),
      signals_(signals),
      program_(program),
      recording_(recording),
      sampler_(sampler),
      waits_(recording, sampler),
      ending_(options, program, launchedAt, [this] { return requestFlush(); }),
      launchedAt_(launchedAt) {
  recording.writer.listOpenRanges = [this] {
    std::vector<TraceWriter::OpenRange> ranges;
    for (TracedProcess& process : processes_) process.listOpen(wire::now(), ranges);
    return ranges;
  };
}

Supervisor::~Supervisor() { recording_.writer.listOpenRanges = nullptr; }

void Supervisor::run(const std::function<void(Time)>& eachTurn) {
  while (program_.reap() && !ending_.hasGivenUp()) {
    const Time now = wire::now();
    admitArrivals();
    bool isBehind = false;
    for (TracedProcess& process : processes_) isBehind |= process.poll(now);
    sampler_.poll();
    waits_.settle(now);
    if (now >= nextLifeCheck_) retireTheDead(now);
    if (now >= nextFrame_ && recording_.writer.hasPending()) {
      recording_.writer.flush();
      nextFrame_ = now + kFrameInterval;
    }
    while (const std::optional<Signals::Signal> signal = signals_.next(wire::now())) ending_.onSignal(*signal, now);
    ending_.keepDeadlines(now);
    eachTurn(now);
    if (!isBehind) waitForNews();
  }
  const Time end = wire::now();
  admitArrivals();
  if (ending_.hasGivenUp()) {
    for (const int pid : program_.processes()) {
      if (const auto status = procfs::processStatus(pid)) recording_.census.miss(Census::kOutlived, status->name);
    }
  } else {
    while (const std::optional<Signals::Signal> signal = signals_.next(wire::now(), true)) {
      if (signal->wentToGroup) ending_.onSignal(*signal, end);
    }
  }
  for (TracedProcess& process : processes_) process.finish(end);
  sampler_.finish();
  waits_.finish(!stopReason().empty() || WIFSIGNALED(program_.waitStatus().value_or(0)));
}

void Supervisor::closeWhatIsOpen(Time end) {
  for (TracedProcess& process : processes_) process.closeWhatIsOpen(end);
  waits_.finish(true);
}

void Supervisor::admitArrivals() {
  while (std::optional<Arrival> arrival = listener_.next()) {
    if (arrival->obstacle) {
      recording_.census.miss(*arrival->obstacle, arrival->hello);
      continue;
    }
    recording_.census.count(arrival->hello);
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
  pollfd news[] = {{listener_.descriptor(), POLLIN, 0}, {signals_.descriptor(), POLLIN, 0}};
  poll(news, std::size(news), milliseconds);
}

}  // namespace kernlane::recorder
