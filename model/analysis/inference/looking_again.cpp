#include "model/analysis/inference/looking_again.h"

#include "model/analysis/threads/whereabouts.h"
#include "model/records/frameworks.h"
#include "model/records/units.h"

namespace kernlane {
namespace {

/// Between two tries a thread only looks. With more to do than this share of a try, it is at work.
constexpr double kMostShareBetweenTries = 0.1;
/// Waking from a brief sleep takes this long by itself.
constexpr Duration kTimeToLook = 300 * kMicrosecond;
/// So many other calls may lie between two tries, such as for Python's interpreter lock.
constexpr std::uint32_t kMostCallsBetween = 4;
/// With fewer, another's end falls into the last one by chance too often.
constexpr int kLeastPolls = 4;

struct Tries {
  Time begin = 0;
  int count = 1;
};

Tries triesUpTo(const Trace& trace, const Wakers& wakers, EventRef last, TimeRange pause) {
  const Event ending = trace.event(last);
  Tries tries{ending.start};
  Duration inOthers = 0;
  for (std::uint32_t others = 0; last.index-- > 0 && others <= kMostCallsBetween;) {
    const Event call = trace.event(last);
    const Descriptor& wait = trace.descriptor(call);
    const bool isAlike = wait.name == trace.descriptor(ending).name &&
                         placeOf(trace, wait.stack) == placeOf(trace, trace.descriptor(ending).stack);
    if (call.start < pause.begin) break;
    if (!isAlike && wait.has(kForLock)) {
      inOthers += call.duration;
      ++others;
      continue;
    }
    // A thread that waits longer for locks than it sleeps is held up by those.
    if (!isAlike || inOthers > call.duration || wakers.of(last).thread != ThreadId::None ||
        tries.begin - call.end() - inOthers > std::max(kTimeToLook, scaled(call.duration, kMostShareBetweenTries)))
      break;
    tries = {call.start, tries.count + 1};
    inOthers = others = 0;
  }
  return tries;
}

}  // namespace

Time beginningOfRetries(const Trace& trace, const Wakers& wakers, EventRef call, TimeRange pause) {
  return hasTrait(trace.name(trace.event(call).descriptor).full, Trait::MayTimeOut)
             ? triesUpTo(trace, wakers, call, pause).begin
             : trace.event(call).start;
}

std::vector<ThreadWait> pollsForAnEnd(const Trace& trace, const Wakers& wakers, const Endings& endings, ThreadId waiter,
                                      const ThreadLife& life) {
  const std::optional<TrackId> track = trace.trackOf(TrackKind::SystemCalls, waiter);
  if (!track) return {};
  const Lane& calls = trace.tracks[*track].lanes.front();
  const auto isTry = [&](std::size_t index) {
    const Descriptor& call = trace.descriptor(calls[index]);
    return call.detail == StringId::Empty &&
           wakers.of({*track, 0, static_cast<std::uint32_t>(index)}).thread == ThreadId::None;
  };
  std::vector<ThreadWait> waits;
  const std::vector<Cue>& ends = endings.all[trace.catalog.threads[waiter].process];
  for (const Cue& end : std::span(std::ranges::lower_bound(ends, calls.span().begin, {}, &Cue::time),
                                  std::ranges::upper_bound(ends, calls.span().end + kTimeToLook, {}, &Cue::time))) {
    if (end.thread == waiter) continue;
    const IndexRange near = calls.within({end.time - kTimeToLook, end.time});
    if (near.empty() || !isTry(near.first) || !life.isOutsideCalls(calls[near.first].span())) continue;
    const Event last = calls[near.first];
    const IndexRange later = calls.within({last.end(), last.end() + last.duration});
    bool goesOn = false;
    calls.forEach(later, [&](std::size_t, const Event& next) { goesOn |= next.descriptor == last.descriptor; });
    if (goesOn || end.time <= trace.span.begin) continue;
    const Tries tries =
        triesUpTo(trace, wakers, {*track, 0, static_cast<std::uint32_t>(near.first)}, life.pauseAround(last.end() - 1));
    if (tries.count < kLeastPolls) continue;
    if (waits.empty() || waits.back().span.end != last.end()) {
      waits.emplace_back().span = {tries.begin, last.end()};
      waits.back().basis = Basis::Inferred;
    }
    waits.back().until.push_back({end.thread, std::min(end.time, last.end() - 1)});
    // A child has to be reaped, but a thread may end without anybody looking.
    if (!trace.isMain(end.thread)) waits.back().basis = Basis::Guessed;
  }
  return waits;
}

}  // namespace kernlane
