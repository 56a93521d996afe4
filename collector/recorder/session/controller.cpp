#include "collector/recorder/session/controller.h"

#include "model/records/units.h"
#include "model/system/file_access.h"

namespace kernlane::control {
namespace {

constexpr Duration kAttendEvery = 20 * kMillisecond;
/// By then the collector has obeyed, and the records, waits and samples of the moment have come in.
constexpr Duration kTakesEffectIn = 150 * kMillisecond;
/// Keeps the disk's use bounded.
constexpr int kMaxTriggeredCopies = 10;
/// CUPTI hands records over four times a second, so a shorter silence says nothing.
constexpr Duration kShortestStall = kSecond;
/// Looks for each stretch that is kept, so that a slow step is still well within it when it is found.
constexpr int kStepChecksInWindow = 4;

}  // namespace

Controller::Controller(const recorder::RecordOptions& options, recorder::Recording& recording,
                       recorder::FrameStore& store, recorder::Supervisor& supervisor, int programPid)
    : options_(options), recording_(recording), store_(store), supervisor_(supervisor), programPid_(programPid) {
  if (options.paused) recording.windows.pause(-kTimeLimit);
}

void Controller::attend(Time now) {
  if (now < attendedAt_ + kAttendEvery) return;
  if (recording_.windows.wants(now)) store_.letTimePass(now - attendedAt_);
  attendedAt_ = now;
  while (std::optional<Request> request = server_.next()) accept(std::move(*request), now);
  watchForStall(now);
  watchForSlowStep(now);
  if (const std::optional<std::string> failure = store_.finishCopy(false)) conclude(*failure);
  if (tasks_.empty() || now < tasks_.front().due || store_.isCopying()) return;
  const Verb verb = tasks_.front().request.verb;
  if (verb == Verb::Start || verb == Verb::Stop) return conclude("");
  startSaving(tasks_.front());
}

void Controller::accept(Request request, Time now) {
  switch (request.verb) {
    case Verb::Start: resume(now); break;
    case Verb::Stop: recording_.windows.pause(now); break;
    case Verb::Save:
    case Verb::Replace: supervisor_.requestFlush(); break;
    default:
      return request.answer(true,
                            fmt::format("{} {} {}", programPid_, recording_.windows.isPaused() ? "paused" : "recording",
                                        store_.path().string()));
  }
  tasks_.push_back({std::move(request), now + kTakesEffectIn});
}

void Controller::resume(Time now) {
  recording_.run.markLoss(recording_.windows.resume(now), "Paused");
  recording_.wasResumed = true;
}

void Controller::watchForStall(Time now) {
  const Duration patience = options_.saveWhenStalled.value_or(options_.keepLast.value_or(0) / 2);
  if (std::exchange(gpuOperations_, recording_.tally.gpuOperations) != recording_.tally.gpuOperations)
    lastProgress_ = now;
  if (lastProgress_ == kTimeLimit || patience == 0) return;
  if (!recording_.windows.wants(now) || !supervisor_.usesCuda()) lastProgress_ = now;
  if (now - lastProgress_ < std::max(patience, kShortestStall)) return;
  trigger("the GPU had finished nothing for " + formatDuration(now - std::exchange(lastProgress_, kTimeLimit)), now);
}

void Controller::watchForSlowStep(Time now) {
  if (!options_.findSlowStep || !options_.keepLast) return;
  if (stepCheck_.valid()) {
    if (stepCheck_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return;
    if (std::string step = stepCheck_.get(); !step.empty()) trigger(std::move(step), now);
    // Looking takes at most a quarter of a core.
    nextStepCheck_ = stepCheckBegan_ + std::max(*options_.keepLast / kStepChecksInWindow, 4 * (now - stepCheckBegan_));
  }
  if (now < nextStepCheck_ || !recording_.windows.wants(now)) return;
  stepCheckBegan_ = now;
  stepCheck_ = std::async(std::launch::async, options_.findSlowStep, store_.path());
}

void Controller::trigger(std::string why, Time now) {
  if (++triggered_ > kMaxTriggeredCopies) {
    recording_.run.properties["Triggers not saved"] = std::to_string(triggered_ - kMaxTriggeredCopies);
    return recording_.run.warn(fmt::format("Triggers saved {} copies, which is the limit.", kMaxTriggeredCopies));
  }
  supervisor_.requestFlush();
  tasks_.push_back({{Verb::Save}, now + kTakesEffectIn, std::move(why)});
}

/// In a folder of their own, or a job's folder would seem to hold a rank twice.
std::filesystem::path Controller::nextCopyName() const {
  const std::filesystem::path folder = std::filesystem::path(store_.path()).replace_extension(".saved");
  std::filesystem::create_directory(folder);
  for (int number = 1;; ++number) {
    if (std::filesystem::path name = folder / fmt::format("{}.klane", number); !std::filesystem::exists(name))
      return name;
  }
}

void Controller::startSaving(Task& task) try {
  if (task.request.path.empty()) task.request.path = nextCopyName();
  auto copy = std::make_unique<recorder::TraceFile>(task.request.path, task.request.verb == Verb::Replace);
  limitAccessTo(store_.path(), task.request.path);
  recording_.writer.flush();
  RunInfo run = recording_.run;
  run.ending = "still running when this copy was saved" + (task.why.empty() ? "" : ", since " + task.why);
  store_.startCopy(std::move(copy),
                   recording_.writer.endingFrame(run, [this] { supervisor_.addUnfinished({wire::now()}); }));
} catch (const std::runtime_error& error) {
  conclude(error.what());
}

void Controller::conclude(const std::string& failure) {
  const Task task = std::move(tasks_.front());
  tasks_.pop_front();
  if (task.why.empty()) return task.request.answer(failure.empty(), failure.empty() ? task.request.path : failure);
  if (failure.empty()) return options_.say(fmt::format("{}: saved a copy in {}", task.why, task.request.path));
  recording_.run.warn(fmt::format("No copy could be saved when {}: {}.", task.why, failure));
}

void Controller::finish() {
  if (const std::optional<std::string> failure = store_.finishCopy(true)) conclude(*failure);
  for (const Task& task : tasks_)
    task.request.answer(false, "the program has ended, and its trace is " + store_.path().string());
  if (recording_.windows.isPaused())
    recording_.run.markLoss({recording_.windows.pauseAt(wire::now()).begin, wire::now()}, "Paused");
}

}  // namespace kernlane::control
