#include "model/analysis/answers/phases.h"

#include "model/analysis/answers/steps.h"
#include "model/analysis/inference/start_up.h"
#include "model/analysis/sweep/graph.h"

namespace kernlane {
namespace {

/// Stretches of which a file says that events are missing, and in which it indeed has no calls.
Stretches unrecorded(const Trace& trace) {
  const std::vector<TrackId> callers = trace.tracksOf(TrackKind::Calls);
  std::vector<TimeRange> spans;
  for (const Source& source : trace.sources) {
    for (const Loss& loss : source.run.losses) {
      const auto hasCalls = [&](TrackId track) {
        const Lane& calls = trace.tracks[track].lanes.front();
        return calls.countBefore(loss.span.end) > calls.countBefore(loss.span.begin);
      };
      if (std::ranges::none_of(callers, hasCalls)) spans.push_back(loss.span);
    }
  }
  return unionOf(std::move(spans));
}

}  // namespace

Phases::Phases(const Analysis& analysis) {
  const Trace& trace = analysis.trace();
  const auto& steps = analysis.fact<Steps>();
  const auto& processes = analysis.fact<StartUp>().processes;
  StartUp::OfProcess start =
      processes.empty() ? StartUp::OfProcess() : std::ranges::min(processes, {}, &StartUp::OfProcess::firstIssue);
  if (steps.thread != ThreadId::None) start = processes[trace.catalog.threads[steps.thread].process];
  TimeRange work = analysis.fact<Graph>().workSpan;
  if (start.firstIssue == kTimeLimit) std::tie(start.firstIssue, work.end) = std::pair(start.done, trace.span.end);

  const Stretches holes = unrecorded(trace);
  StretchCursor cursor(holes);
  Time reached = -kTimeLimit;
  const auto addPart = [&](Time end, Part part) {
    if (end <= reached) return;
    if (parts.empty() || parts.back().phase != part.phase || parts.back().step != part.step) {
      parts.push_back(part);
      spans.push_back({reached, end});
    }
    spans.back().end = reached = end;
  };
  const auto add = [&](Time end, Part part) {
    cursor.forEach({reached, end}, [&](TimeRange hole) {
      addPart(hole.begin, part);
      addPart(hole.end, {Phase::Unrecorded});
    });
    addPart(end, part);
  };
  const Time loopBegins = steps.all.empty() ? kTimeLimit : steps.all.front().span.begin;
  add(std::min(start.done != kNoTime ? start.done : start.firstIssue, loopBegins), {Phase::Starting});
  add(std::min(start.firstIssue, loopBegins), {Phase::Preparing});
  if (!steps.all.empty()) add(loopBegins, {Phase::Aside});
  for (std::uint32_t i = 0; i < steps.all.size(); ++i) {
    const auto [span, pace] = steps.all[i];
    add(span.end, pace == Step::Pace::Steady ? Part{Phase::Steady}
                                             : Part{pace == Step::Pace::Slow ? Phase::SlowStep : Phase::WarmUp, i});
  }
  add(work.end, {steps.all.empty() ? Phase::Steady : Phase::Aside});
  add(kTimeLimit, {Phase::Exit});
}

Stretches Phases::during(std::initializer_list<Phase> phases, TimeRange window) const {
  Stretches stretches;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (std::ranges::count(phases, parts[i].phase) > 0) extend(stretches, spans[i].clippedTo(window));
  }
  return stretches;
}

}  // namespace kernlane
