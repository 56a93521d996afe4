#include "model/analysis/answers/steps.h"

#include <deque>
#include <numeric>

#include "model/analysis/answers/critical_path.h"
#include "model/analysis/graph/passes.h"
#include "model/analysis/inference/repetition.h"
#include "model/analysis/inference/rounds_of_talk.h"
#include "model/analysis/inference/start_up.h"
#include "model/analysis/inference/step_ranges.h"
#include "model/analysis/sweep/graph.h"
#include "model/records/units.h"

namespace kernlane {
namespace {

/// A slow step takes half as long again as the median, and stands well clear of the spread of the others.
constexpr double kSlowFactor = 1.5;
constexpr double kSlowDeviations = 8;
/// A shorter delay is the operating system's noise.
constexpr Duration kLeastExcess = 500 * kMicrosecond;
/// If more than this share of steps is slow, then that is how the loop runs, and its cause belongs to the steady state.
constexpr double kMostSlowShare = 0.25;
/// Warm-up goes on for as long as most steps since the start have been slow.
constexpr double kSlowShareInWarmUp = 0.75;
/// Work that recurs in bursts, with nearly all of the time between them, is not the loop that the run consists of.
constexpr double kLeastSteadyShare = 0.05;
/// Ranges agree with the repetition of work if their numbers differ by no more than this share.
constexpr double kCountTolerance = 0.1;

ThreadId leadThread(const Analysis& analysis) {
  const auto& graph = analysis.fact<Graph>();
  const auto& lives = analysis.fact<ThreadLives>();
  const auto& path = analysis.fact<CriticalPath>();
  IdVector<ThreadId, Duration> onPath(lives.size());
  for (std::size_t row = 0; row < path.rows.size(); ++row) {
    const ThreadId thread = row < lives.size() ? static_cast<ThreadId>(row) : graph.lastIssuerOfRow[row];
    if (thread == ThreadId::None || graph.issuers[thread].operations < kLeastSteps) continue;
    const TimeRange active{graph.issuers[thread].span.begin,
                           row < lives.size() ? graph.issuers[thread].span.end : kTimeLimit};
    onPath[lives[thread].owner] += 1 + StretchCursor(path.rows[row]).timeIn(active);
  }
  const auto most = std::ranges::max_element(onPath);
  return most != onPath.end() && *most > 0 ? static_cast<ThreadId>(most - onPath.begin()) : ThreadId::None;
}

class StepFinder {
 public:
  StepFinder(const Analysis& analysis, ThreadId thread)
      : analysis_(analysis), trace_(analysis.trace()), lives_(analysis.fact<ThreadLives>()), thread_(thread) {}

  /// Where the steps begin, and where the last ends.
  std::vector<Time> boundaries() {
    if (trace_.gpus.empty()) return findRoundsOfTalk(trace_, analysis_.fact<Exchanges>());
    const std::vector<StepRanges> ranges =
        thread_ != ThreadId::None ? findStepRanges(trace_, lives_, thread_) : std::vector<StepRanges>();
    const auto isAsMany = [&](const StepRanges& some) { return some.spans.size() == ranges.front().spans.size(); };
    if (!ranges.empty() && (ranges.front().isDeclared || std::ranges::all_of(ranges, isAsMany)))
      return fromRanges(ranges.front().spans);
    Repetition repetition(trace_);
    forEachOwn([&](const Node& node) { repetition.see(node); });
    const std::optional<Repetition::Marker> marker = repetition.marker();
    if (ranges.empty()) return marker ? fromMarker(*marker) : std::vector<Time>();
    const auto agreeing = std::ranges::find_if(ranges, [&](const StepRanges& some) {
      return marker && shareOf(std::abs(std::ssize(some.spans) - marker->count), marker->count) <= kCountTolerance;
    });
    return fromRanges((agreeing != ranges.end() ? *agreeing : ranges.front()).spans);
  }

  std::int64_t issuingCalls = 0;
  bool areRanges = false;

 private:
  /// Work whose launch is missing counts as the thread's own.
  template <class Visit>
  void forEachOwn(Visit visit) const {
    const Tape& tape = analysis_.fact<Graph>().tape;
    const auto isOwn = [&](const Node& node) {
      if (node.thread != ThreadId::None) return lives_[node.thread].owner == thread_;
      return thread_ == ThreadId::None
                 ? indexOf(tape.gpuOf(node)) == 0
                 : trace_.key(tape.rows[node.row].track).process == trace_.catalog.threads[thread_].process;
    };
    forEachBlock(analysis_, tape, TimeRange::all(), [&](std::span<const Node> nodes) {
      for (const Node& node : nodes) {
        if (isOwn(node)) visit(node);
      }
    });
  }

  std::vector<Time> fromRanges(const std::vector<TimeRange>& spans) {
    areRanges = true;
    std::vector<Time> ends{spans.front().begin};
    for (const TimeRange span : spans) ends.push_back(span.end);
    StretchCursor cursor(spans);
    forEachOwn([&](const Node& node) {
      issuingCalls +=
          node.issues && node.enters && TimeRange{spans.front().begin, spans.back().end}.contains(node.start) ? 1 : 0;
      if (!node.isWork() || node.call == Node::kNoCall || node.issue.begin >= spans.back().end) return;
      Time& end = ends[node.issue.begin < spans.front().begin ? 0 : cursor.seek(node.issue.begin) + 1];
      end = std::max(end, node.end);
    });
    return ends;
  }

  /// What comes before the first marker as it does before the second is in the loop too, and begins each step.
  std::vector<Time> fromMarker(const Repetition::Marker& marker) {
    struct Operation {
      NameId name;
      Time from;  ///< Where a step would begin that began with it.
    };
    std::deque<Operation> recent;
    std::deque<Operation> upToFirst;
    std::int64_t lead = 0;
    std::vector<Time> starts;
    Time reached = kNoTime;
    std::int64_t inStep = 0;
    Time lastIssue = kNoTime;
    forEachOwn([&](const Node& node) {
      if (!node.isWork()) return;
      recent.push_back(
          {trace_.nameIds[node.descriptor], reached != kNoTime ? reached : std::min(node.issue.begin, node.start)});
      if (std::ssize(recent) > marker.period) recent.pop_front();
      if (marker.matches(trace_, node)) {
        if (starts.empty()) upToFirst = recent;
        if (starts.size() == 1) {
          const auto differs = std::ranges::mismatch(std::views::reverse(upToFirst), std::views::reverse(recent), {},
                                                     &Operation::name, &Operation::name)
                                   .in1;
          lead = differs - upToFirst.rbegin() - 1;
          starts.front() = upToFirst.rbegin()[lead].from;
        }
        starts.push_back(std::max(recent.rbegin()[lead].from, starts.empty() ? kNoTime : starts.back()));
        inStep = lead;
      }
      if (std::ssize(starts) == marker.count && inStep++ >= marker.period) return;
      issuingCalls += !starts.empty() && std::exchange(lastIssue, node.issue.begin) != node.issue.begin ? 1 : 0;
      reached = std::max({reached, node.end, node.issue.end});
    });
    starts.push_back(reached);
    return starts;
  }

  const Analysis& analysis_;
  const Trace& trace_;
  const ThreadLives& lives_;
  ThreadId thread_;
};

Duration slowFrom(std::span<const Step> steps) {
  std::vector<Duration> lengths = steadyLengths(steps);
  const Duration median = medianOf(lengths);
  for (Duration& length : lengths) length = std::abs(length - median);
  return std::max(
      {scaled(median, kSlowFactor), median + scaled(medianOf(lengths), kSlowDeviations), median + kLeastExcess});
}

void judgePace(std::span<Step> steps) {
  if (std::ssize(steps) < kLeastSteps) return;
  Duration limit = slowFrom(steps.subspan(steps.size() / 2 - 1));
  const auto isSlow = [&](const Step& step) { return step.span.length() > limit; };
  std::size_t warmUp = 0;
  for (std::int64_t i = 0, slow = 0; i < std::ssize(steps) / 2; ++i) {
    if (isSlow(steps[i]) && shareOf(++slow, i + 1) >= kSlowShareInWarmUp) warmUp = i + 1;
  }
  for (Step& step : steps.first(warmUp)) step.pace = Step::Pace::WarmUp;
  const std::span<Step> rest = steps.subspan(warmUp);
  limit = slowFrom(rest);
  if (shareOf(std::ranges::count_if(rest, isSlow), std::ssize(rest)) > kMostSlowShare) return;
  for (Step& step : rest) step.pace = isSlow(step) ? Step::Pace::Slow : Step::Pace::Steady;
}

/// A first step that is far shorter than the rest lacks what came before its first launch.
Duration usualLength(std::span<const Step> steps) {
  std::vector<Duration> lengths = steadyLengths(steps);
  if (scaled(steps.front().span.length(), kSlowFactor) < medianOf(lengths)) lengths = steadyLengths(steps.subspan(1));
  return std::reduce(lengths.begin(), lengths.end()) / std::ssize(lengths);
}

/// A step begins by waiting for its input. So does the first, in a capture that opens on a program that is running.
void includeFirstWait(const Analysis& analysis, ThreadId thread, std::span<Step> steps) {
  const Trace& trace = analysis.trace();
  const Lane* calls = thread != ThreadId::None ? analysis.fact<ThreadLives>()[thread].calls : nullptr;
  if (calls == nullptr || analysis.fact<StartUp>().processes[trace.catalog.threads[thread].process].done != kNoTime)
    return;
  const TimeRange before{(*calls)[0].end(), steps.front().span.begin};
  const bool isFirstWork = analysis.fact<Graph>().issuers[thread].span.begin >= before.end;
  if (isFirstWork && steps.front().pace == Step::Pace::Steady &&
      before.length() <= scaled(std::ranges::max(steadyLengths(steps)), kSlowFactor))
    steps.front().span.begin -= before.length();
}

}  // namespace

std::vector<Duration> steadyLengths(std::span<const Step> steps) {
  std::vector<Duration> lengths;
  for (const Step& step : steps) {
    if (step.pace == Step::Pace::Steady) lengths.push_back(step.span.length());
  }
  return lengths;
}

Steps::Steps(const Analysis& analysis) : thread(leadThread(analysis)) {
  StepFinder finder(analysis, thread);
  const std::vector<Time> boundaries = finder.boundaries();
  Time from = boundaries.empty() ? kNoTime : boundaries.front();
  if (thread != ThreadId::None)
    from = std::max(from, analysis.fact<StartUp>().processes[analysis.trace().catalog.threads[thread].process].done);
  for (const Time end : std::views::drop(boundaries, 1)) {
    all.push_back({{from, std::max(from, end)}});
    from = all.back().span.end;
  }
  if (all.empty()) return;
  judgePace(all);
  if (!finder.areRanges) includeFirstWait(analysis, thread, all);
  std::vector<Duration> steady = steadyLengths(all);
  usual = usualLength(all);
  callsInEach = finder.issuingCalls / std::ssize(all);
  const Time warmUpEnds = std::ranges::find(all, Step::Pace::Steady, &Step::pace)->span.begin;
  const double steadyShare = shareOf(std::reduce(steady.begin(), steady.end()), all.back().span.end - warmUpEnds);
  if (finder.areRanges || (medianOf(steady) >= kShortestStep && steadyShare >= kLeastSteadyShare)) return;
  all.clear();
  usual = callsInEach = 0;
}

}  // namespace kernlane
