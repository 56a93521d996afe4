#include "views/session/trace_loader.h"

#include <QFileInfo>
#include <QThread>

#include "model/analysis/kernels/guide.h"
#include "model/import/load_trace.h"
#include "model/records/error.h"
#include "model/trace/trace_builder.h"
#include "views/text.h"

namespace kernlane {
namespace {

constexpr int kFollowInterval = 100;  // milliseconds

TracePtr withAnalyses(TracePtr trace, const QStringList& files) {
  for (const QString& file : files) {
    try {
      trace = withKernelsOf(*trace, *loadTrace({pathOf(file)}));
    } catch (const Error& error) {
      const auto warned = std::make_shared<Trace>(*trace);
      warned->sources.front().run.warn(std::string("An analysis of its kernels is missing: ") + error.what());
      trace = warned;
    }
  }
  return trace;
}

}  // namespace

void TraceLoader::start(const std::function<TracePtr(const std::stop_token&)>& read) {
  busy_ = true;
  job_.start(
      read,
      [this](TracePtr trace) {
        busy_ = false;
        if (trace) session_.setTrace(std::move(trace), false);
        emit finished();
      },
      [this](const QString& message) {
        cancel();
        emit failed(message);
      });
}

std::function<void(TracePtr)> TraceLoader::previewFor(const std::stop_token& stop) {
  return [this, stop](const TracePtr& trace) { Job::deliver(stop, [this, trace] { session_.setTrace(trace, true); }); };
}

void TraceLoader::load(const QStringList& files) {
  std::vector<std::filesystem::path> paths;
  for (const QString& file : files) paths.push_back(pathOf(file));
  session_.changeState([&](ViewState& state) {  // a file that was recorded anew is of another program
    state.analyses.removeIf([&](const QString& analysis) {
      return QFile::exists(analysis) && QFileInfo(analysis).lastModified() < QFileInfo(files.value(0)).lastModified();
    });
  });
  session_.setFocus(ThreadId::None);
  session_.setRange(TimeRange::all());
  session_.setFollowed(false);
  session_.setTrace(std::make_shared<Trace>(), true);
  start([this, paths, analyses = session_.state().analyses](const std::stop_token& stop) {
    int reported = -1;
    const auto progress = [&](double done) {
      stopIfAsked(stop);
      if (const int percent = static_cast<int>(done * 100); std::exchange(reported, percent) != percent)
        Job::deliver(stop, [this, done] { emit progressed(done); });
    };
    return withAnalyses(loadTrace(paths, {progress, previewFor(stop)}), analyses);
  });
}

void TraceLoader::join(const QString& analysis) {
  job_.start([analysis](const std::stop_token&) { return loadTrace({pathOf(analysis)}); },
             [this, analysis](const TracePtr& later) {
               const RunInfo& run = later->sources.front().run;
               if (run.kernelCodes.empty() && run.measurements.empty())
                 return emit foundNothing(shown(run.warnings.empty() ? "Nothing was found." : run.warnings.front()));
               session_.changeState([&](ViewState& state) { state.analyses << analysis; });
               session_.setTrace(withKernelsOf(session_.trace(), *later), false);
               emit finished();
             },
             [this](const QString& message) { emit foundNothing(message); });
}

void TraceLoader::follow(const QString& file, bool stopsAtItsEnd) {
  writerIsGone_ = std::make_shared<std::atomic<bool>>(false);
  session_.setFollowed(true);
  session_.setTrace(session_.sharedTrace(), true);
  start([this, path = pathOf(file), stopsAtItsEnd, isGone = writerIsGone_](const std::stop_token& stop) -> TracePtr {
    // The look that follows the writer's going is the last.
    bool wasGone = false;
    const auto looksAgain = [&] {
      if (wasGone) return false;
      QThread::msleep(kFollowInterval);
      stopIfAsked(stop);
      wasGone = *isGone;
      return true;
    };
    while (QFileInfo(path).size() == 0) {
      if (!looksAgain()) return std::make_shared<Trace>();
    }
    return loadTrace(
        {path}, {.progress = [&](double) { stopIfAsked(stop); },
                 .preview = previewFor(stop),
                 .follow = [&](const RunInfo& run) { return (!stopsAtItsEnd || run.ending.empty()) && looksAgain(); }});
  });
}

void TraceLoader::cancel() {
  job_.cancel();
  if (!std::exchange(busy_, false)) return;
  auto part = std::make_shared<Trace>(session_.trace());
  for (Source& source : part->sources) {
    source.run.complete = false;
    source.run.warn("Reading was stopped, so only a part of this trace is shown.");
  }
  session_.setTrace(part, false);
}

}  // namespace kernlane
