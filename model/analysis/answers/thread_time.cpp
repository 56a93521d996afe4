#include "model/analysis/answers/thread_time.h"

#include <set>

#include "model/analysis/graph/passes.h"
#include "model/analysis/sweep/graph.h"

namespace kernlane {

namespace {

/// A helper that is waited for during less of the run, as when it is started or told to quit, is not worth a row.
constexpr double kLeastShareAwaited = 0.01;

IdVector<ThreadId, char> worthShowing(const Trace& trace, const ThreadLives& lives) {
  IdVector<ThreadId, char> isShown(lives.size());
  std::vector<ThreadId> unvisited;
  const auto show = [&](ThreadId id) {
    if (std::exchange(isShown[id], 1) == 0) unvisited.push_back(id);
  };
  std::set<ProcessId> traced;
  for (const ThreadId id : lives.ids()) {
    const ProcessId process = trace.catalog.threads[id].process;
    const bool isTraced = lives[id].calls != nullptr || trace.trackOf(TrackKind::Ranges, id);
    if (isTraced) traced.insert(process);
    if (isTraced || !trace.catalog.processes[process].waitsRecorded) show(id);
  }
  for (const ThreadId id : lives.ids()) {
    if (trace.isMain(id) &&
        (traced.contains(trace.catalog.threads[id].process) || (trace.gpus.empty() && !lives[id].startedBy)))
      show(id);
  }
  IdVector<ThreadId, Duration> awaited(lives.size());
  while (!unvisited.empty()) {
    const ThreadId waiter = unvisited.back();
    unvisited.pop_back();
    for (const ThreadWait& wait : lives[waiter].waits) {
      for (const Cue& cue : wait.until) {
        awaited[cue.thread] += TimeRange{wait.span.begin, cue.time}.length();
        if (shareOf(awaited[cue.thread], trace.span.length()) >= kLeastShareAwaited) show(cue.thread);
      }
    }
  }
  return isShown;
}

}  // namespace

ThreadTimes::ThreadTimes(const Analysis& analysis) {
  const Trace& trace = analysis.trace();
  const TimeRange window = analysis.window();
  const auto& lives = analysis.fact<ThreadLives>();
  PieceCutter cutter(analysis);
  IdVector<ThreadId, OfThread> sums(lives.size());
  forEachBlock(analysis, analysis.fact<Graph>().tape, window, [&](std::span<const Node> nodes) {
    for (const Node& node : nodes) {
      if (node.thread == ThreadId::None) continue;
      OfThread& sum = sums[node.thread];
      if (!node.isWork()) {
        const auto add = [&](const Piece& piece) {
          sum.parts[indexOf(piece.activity)] += piece.span.length();
          sum.runnable += piece.isRunnable && piece.activity == Activity::Blocked ? piece.span.length() : 0;
        };
        cutter.cutPause(node, window, add);
        cutter.cutNode(node, window, add);
      } else if (analysis.scope().range.shows(node.span())) {
        sum.kernels += trace.catalog.descriptors[node.descriptor].kind == EventKind::Kernel ? 1 : 0;
        sum.gpuTime += node.duration();
      }
    }
  });
  const IdVector<ThreadId, char> isShown = worthShowing(trace, lives);
  for (const ThreadId id : lives.ids()) {
    if ((isShown[id] != 0 && lives[id].isFollowed() && analysis.scope().range.shows(lives[id].span)) ||
        sums[id].gpuTime > 0)
      threads[id] = sums[id];
  }
}

}  // namespace kernlane
