#include "model/analysis/answers/thread_time.h"

#include "model/analysis/sweep/graph.h"

namespace kernlane {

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
  for (const ThreadId id : lives.ids()) {
    if ((lives[id].isFollowed() && analysis.scope().range.shows(lives[id].span)) || sums[id].gpuTime > 0)
      threads[id] = sums[id];
  }
}

}  // namespace kernlane
