// Rules about a thread's own time: cpu-bound-thread, blocked-thread and startup-cost.

#include <fmt/format.h>

#include "model/analysis/cpu_profile.h"
#include "model/analysis/rules/rule.h"
#include "model/analysis/thread_time.h"
#include "model/records/units.h"

namespace kernlane::rules {
namespace {

constexpr double kLeastShareOfRun = 0.05;
constexpr double kLeastShareForStartUp = 0.10;

/// A thread's own time on the critical path, in all and by innermost range.
struct OwnTime {
  struct Sum {
    Duration total = 0;
    TimeRange longest;
    void add(TimeRange span) {
      total += span.length();
      if (span.length() > longest.length()) longest = span;
    }
  };
  Sum all;
  std::map<NameId, Sum> byRange;
  bool sampled = true;

  void add(const Piece& piece) {
    all.add(piece.span);
    byRange[piece.range].add(piece.span);
    if (piece.activity == Activity::OutsideCuda && piece.span.length() > all.total / 2) sampled = false;
  }
  /// The range that holds most of it, if one does.
  NameId mainRange() const {
    const auto largest = std::ranges::max_element(byRange, {}, [](const auto& entry) { return entry.second.total; });
    return largest->second.total >= all.total / 2 ? largest->first : kNoName;
  }
};

bool isOwnTime(const Piece& piece) { return piece.activity <= Activity::Blocked; }

/// Before a process's first GPU work, a thread's time is start-up, which has a rule of its own.
TimeRange afterStartUp(const Evidence& evidence, const Step& step, TimeRange span) {
  const Time first = evidence.steps.firstIssue[evidence.process(step)];
  const Time startedUp = evidence.steps.startedUp[evidence.process(step)];
  const bool seesTheStart = evidence.window.begin <= evidence.trace.span.begin;
  return span.clippedTo({first == kTimeLimit || !seesTheStart ? startedUp : first, kTimeLimit});
}

template <class Visit>
void forEachOwnPiece(const Evidence& evidence, Visit visit) {
  PieceCutter cutter(evidence.analysis);
  for (const CriticalPath::Segment& segment : evidence.path.segments) {
    if (segment.kind != CriticalPath::Kind::OwnTime) continue;
    const Step& step = evidence.steps.all[segment.index];
    cutter.cutGap(step, afterStartUp(evidence, step, segment.span), [&](const Piece& piece) {
      if (isOwnTime(piece)) visit(piece);
    });
  }
}

/// A change that takes away the pieces of threads' own time that are `wanted`.
template <class Clip, class Wanted>
Change removing(const Evidence& evidence, Clip clip, Wanted wanted) {
  return {.ownTimeSaved = [cutter = PieceCutter(evidence.analysis), clip, wanted](const Step& step,
                                                                                  TimeRange gap) mutable {
    Duration saved = 0;
    if (const TimeRange span = clip(step, gap); !span.empty()) {
      cutter.cutGap(step, span,
                    [&](const Piece& piece) { saved += isOwnTime(piece) && wanted(piece) ? piece.span.length() : 0; });
    }
    return saved;
  }};
}

/// What the samples show the thread running during its own time on the path, within `range` if there is one.
std::optional<NameId> hottestFunction(const Evidence& evidence, ThreadId thread, NameId range) {
  if (evidence.trace.tracksOf(TrackKind::Hotspots).empty()) return std::nullopt;
  FunctionTally functions(evidence.trace, thread);
  forEachOwnPiece(evidence, [&](const Piece& piece) {
    if (piece.step->thread == thread && (range == kNoName || piece.range == range)) functions.add(piece.span);
  });
  return functions.hottest();
}

Suspect describeSlowThread(const Evidence& evidence, ThreadId thread, bool blocked, const OwnTime& time) {
  const NameId range = time.mainRange();
  const OwnTime::Sum& blamed = range == kNoName ? time.all : time.byRange.at(range);
  const std::string name = evidence.label(thread);
  const std::string subject = range == kNoName ? "" : evidence.trace.names[range].full;
  const std::string where = range == kNoName ? "" : fmt::format(" in '{}'", subject);
  const bool hasGpuWork = !evidence.workload.operations.empty();
  Finding finding{.rule = blocked ? "blocked-thread" : "cpu-bound-thread",
                  .thread = thread,
                  .subject = subject,
                  .title = fmt::format("{} holds {} back{}", name, hasGpuWork ? "the GPU" : "the run", where),
                  .detail = fmt::format("{} spends {} of the critical path {}{}.", name, formatDuration(blamed.total),
                                        blocked        ? "not running (a lock, a sleep, I/O or no free core)"
                                        : time.sampled ? "on its own CPU work"
                                                       : "outside CUDA (this file cannot tell work from sleep)",
                                        where),
                  .advice = blocked ? "Find what it waits for, and have that ready sooner: prefetch input, shorten the "
                                      "lock, or drop the sleep."
                                    : "Make this work faster, spread it over more threads, move it to the GPU, or do "
                                      "it while the GPU is busy.",
                  .cost = blamed.total,
                  .evidence = blamed.longest};
  if (const std::optional<NameId> function = blocked ? std::nullopt : hottestFunction(evidence, thread, range)) {
    const std::string& called = evidence.trace.names[*function].brief;
    finding.title += fmt::format(", running {}", called);
    finding.detail += fmt::format(" Its hottest function there is {}.", called);
    if (subject.empty()) finding.subject = called;
  } else if (range == kNoName) {
    finding.advice += " NVTX ranges around its parts, or --cpu-sampling, would show which one it is.";
  }
  return {finding, removing(
                       evidence,
                       [&evidence, thread](const Step& step, TimeRange gap) {
                         return step.thread == thread ? afterStartUp(evidence, step, gap) : TimeRange();
                       },
                       [blocked, range](const Piece& piece) {
                         return (piece.activity == Activity::Blocked) == blocked &&
                                (range == kNoName || piece.range == range);
                       })};
}

}  // namespace

std::vector<Suspect> slowThreads(const Evidence& evidence) {
  std::map<std::pair<ThreadId, bool>, OwnTime> times;
  forEachOwnPiece(evidence, [&](const Piece& piece) {
    times[{piece.step->thread, piece.activity == Activity::Blocked}].add(piece);
  });
  std::vector<Suspect> suspects;
  for (const auto& [key, time] : times) {
    if (shareOf(time.all.total, evidence.window.length()) < kLeastShareOfRun) continue;
    suspects.push_back(describeSlowThread(evidence, key.first, key.second, time));
  }
  return suspects;
}

std::vector<Suspect> startUpCost(const Evidence& evidence) {
  if (evidence.window.begin > evidence.trace.span.begin) return {};
  // Until the context exists, the driver's unavoidable time cannot be told from the program's.
  const auto beforeFirstWork = [&evidence](const Step& step, TimeRange span) {
    const ProcessId process = evidence.process(step);
    const Time first = evidence.steps.firstIssue[process];
    return first == kTimeLimit ? TimeRange() : span.clippedTo({evidence.steps.startedUp[process], first});
  };
  const auto loadsCode = [&evidence](const Step& step) {
    return step.role == Role::ModuleLoad && step.start <= evidence.steps.firstIssue[evidence.process(step)];
  };
  PieceCutter cutter(evidence.analysis);
  std::map<ThreadId, OwnTime> times;
  for (const CriticalPath::Segment& segment : evidence.path.segments) {
    if (segment.kind != CriticalPath::Kind::OwnTime && segment.kind != CriticalPath::Kind::Step) continue;
    const Step& step = evidence.steps.all[segment.index];
    if (segment.kind == CriticalPath::Kind::OwnTime) {
      cutter.cutGap(step, beforeFirstWork(step, segment.span), [&](const Piece& piece) {
        if (isOwnTime(piece)) times[step.thread].add(piece);
      });
    } else if (loadsCode(step)) {
      times[step.thread].add({segment.span, Activity::OtherCuda});
    }
  }
  std::vector<Suspect> suspects;
  for (const auto& [thread, time] : times) {
    if (shareOf(time.all.total, evidence.window.length()) < kLeastShareForStartUp) continue;
    const NameId range = time.mainRange();
    Change fix =
        removing(evidence, beforeFirstWork, [thread](const Piece& piece) { return piece.step->thread == thread; });
    fix.cost = [loadsCode](const Step& step, Duration part) { return loadsCode(step) ? 0 : part; };
    suspects.push_back(
        {{.rule = "startup-cost",
          .thread = thread,
          .subject = range == kNoName ? "" : evidence.trace.names[range].full,
          .title = "The first kernel comes late",
          .detail = fmt::format("{} spends {} preparing and loading code before the first kernel, not counting the "
                                "creation of the context.",
                                evidence.label(thread), formatDuration(time.all.total)),
          .advice = "Prepare input while CUDA starts or while the first batch runs, and build for this GPU so that no "
                    "code is compiled at run time. In a longer run this matters less.",
          .cost = time.all.total,
          .evidence = time.all.longest},
         fix});
  }
  return suspects;
}

}  // namespace kernlane::rules
