#include "model/analysis/thread_context.h"

#include <algorithm>

namespace kernlane {
namespace {

using Stretch = ThreadContext::Stretch;

/// Sweeps events that may nest or overlap into stretches; the one that began last is the innermost.
std::vector<Stretch> flatten(const Trace& trace, std::vector<Event>& events) {
  std::ranges::stable_sort(events, [](const Event& a, const Event& b) { return startsBefore(a, b); });
  std::vector<Stretch> stretches{{kNoTime}};
  std::vector<const Event*> open[2];  // the program's ranges; the profiler's and the driver's
  const auto note = [&](Time time) {
    for (auto& stack : open) {
      while (!stack.empty() && stack.back()->end() <= time) stack.pop_back();
    }
    Stretch stretch{time, open[0].empty() ? kNoName : trace.nameIds[open[0].back()->descriptor]};
    if (!open[1].empty()) {
      const bool isProfiler = trace.descriptor(*open[1].back()).kind == EventKind::Overhead;
      stretch.owner = isProfiler ? Stretch::Owner::Profiler : Stretch::Owner::Driver;
    }
    if (stretches.back().start == time) stretches.pop_back();
    stretches.push_back(stretch);
  };
  const auto closeUpTo = [&](Time time) {
    for (;;) {
      Time next = kTimeLimit;
      for (const auto& stack : open) next = std::min(next, stack.empty() ? kTimeLimit : stack.back()->end());
      if (next >= time) return;
      note(next);
    }
  };
  for (const Event& event : events) {
    closeUpTo(event.start);
    const EventKind kind = trace.descriptor(event).kind;
    open[kind == EventKind::Overhead || kind == EventKind::DriverWork ? 1 : 0].push_back(&event);
    note(event.start);
  }
  closeUpTo(kTimeLimit);
  stretches.push_back({INT64_MAX});
  return stretches;
}

}  // namespace

ThreadContext::ThreadContext(const Analysis& analysis) {
  const Trace& trace = analysis.trace();
  IdVector<ThreadId, std::vector<Event>> events(trace.catalog.threads.size());
  for (const TrackKind kind : {TrackKind::Ranges, TrackKind::Overhead}) {
    for (const TrackId track : trace.tracksOf(kind)) {
      if (trace.key(track).thread == ThreadId::None) continue;
      trace.forEach(track, analysis.scope().range, [&](EventRef, const Event& event) {
        if (event.duration > 0) events[trace.key(track).thread].push_back(event);
      });
    }
  }
  for (std::vector<Event>& own : events) stretches_.push_back(flatten(trace, own));
}

std::size_t ThreadContext::Reader::find(const std::vector<Stretch>& list, std::size_t near, Time time) {
  for (std::size_t at = near, tries = 0; tries < 4 && list[at].start <= time; ++at, ++tries) {
    if (list[at + 1].start > time) return at;
  }
  return std::ranges::upper_bound(list, time, {}, &Stretch::start) - list.begin() - 1;
}

}  // namespace kernlane
