#include "model/analysis/thread_time.h"

namespace kernlane {

ActivityName nameOf(Activity activity) {
  constexpr std::array<ActivityName, kActivityCount> kNames{{{"cpu", "Own CPU work"},
                                                             {"outside_cuda", "Outside CUDA"},
                                                             {"blocked", "Blocked"},
                                                             {"launching", "Launching"},
                                                             {"copying", "Copying"},
                                                             {"allocating", "Allocating"},
                                                             {"waiting_gpu", "Waiting for GPU"},
                                                             {"waiting_thread", "Waiting for thread"},
                                                             {"other_cuda", "Other CUDA"},
                                                             {"overhead", "Profiler"}}};
  return kNames[indexOf(activity)];
}

Activity activityOf(Role role) {
  if (role == Role::Launch) return Activity::Launching;
  if (isCopy(role)) return Activity::Copying;
  if (role == Role::Allocate || role == Role::Free) return Activity::Allocating;
  if (isWait(role)) return Activity::WaitingForGpu;
  return role == Role::Join ? Activity::WaitingForThread : Activity::OtherCuda;
}

Time PieceCutter::endOfWait(std::uint32_t position) const {
  const Step& step = graph_.steps.all[position];
  const std::span<const std::uint32_t> awaited = graph_.awaitedBy(position);
  if (awaited.empty()) return step.start;
  if (!isCopy(step.role) || graph_.operations[awaited[0]].step != position)
    return step.start + graph_.waitingIn(position);
  // While its own copy runs, a thread is copying. It waits only while that copy is queued behind other work.
  const std::uint32_t ahead = graph_.operations[awaited[0]].queuedBehind.operation;
  return ahead == kNone ? step.start : std::clamp(graph_.workload.operations[ahead].end, step.start, step.end);
}

ThreadTimes::ThreadTimes(const Analysis& analysis) {
  const Steps& steps = analysis.get<Steps>();
  const TimeRange window = analysis.window();
  PieceCutter cutter(analysis);
  IdVector<ThreadId, Parts> sums(steps.byThread.size(), Parts());
  for (std::uint32_t i = 0; i < steps.all.size(); ++i) {
    Parts& sum = sums[steps.all[i].thread];
    const auto add = [&](const Piece& piece) { sum[indexOf(piece.activity)] += piece.span.length(); };
    cutter.cutGap(steps.all[i], window, add);
    cutter.cutStep(i, window, add);
  }
  for (const auto& entry : steps.lives) parts[entry.first] = sums[entry.first];
}

}  // namespace kernlane
