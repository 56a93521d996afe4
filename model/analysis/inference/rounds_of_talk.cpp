#include "model/analysis/inference/rounds_of_talk.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "model/analysis/inference/repetition.h"

namespace kernlane {
namespace {

/// A call that is made several times in a step comes in bursts, so its short intervals are far below its mean.
constexpr double kLeastShareOfMean = 0.2;
/// A loop that takes less of the time that the longest does is only setting up.
constexpr double kLeastShareOfLongest = 0.6;

/// Of the intervals between `ends`, the one that a quarter are below.
Duration shortInterval(const std::vector<Time>& ends) {
  std::vector<Duration> intervals(ends.size());
  std::adjacent_difference(ends.begin(), ends.end(), intervals.begin());
  intervals.erase(intervals.begin());
  std::ranges::nth_element(intervals, intervals.begin() + std::ssize(intervals) / 4);
  return intervals[intervals.size() / 4];
}

}  // namespace

std::vector<Time> findRoundsOfTalk(const Trace& trace, const Exchanges& exchanges) {
  if (exchanges.byEnd.empty()) return {};
  const TrackId lead = exchanges.parts[exchanges.byEnd.front()].ends->track;
  std::map<std::tuple<NameId, ExchangeKind, std::uint64_t, std::int32_t>, std::vector<Time>> families;
  for (const std::uint32_t i : exchanges.byEnd) {
    const Part& part = exchanges.parts[i];
    if (part.ends->track != lead) break;
    // A call that does not wait may end long before the other ranks' step does.
    const bool waits = part.kind != ExchangeKind::Send;
    if (part.hasEnded() && waits)
      families[{trace.nameIds[trace.event(*part.ends).descriptor], part.kind, part.communicator, part.peer}].push_back(
          part.ending.end);
  }
  Duration longest = 0;
  for (auto& [key, ends] : families) {
    std::ranges::sort(ends);
    ends.erase(std::ranges::unique(ends).begin(), ends.end());
    if (std::ssize(ends) >= kLeastSteps) longest = std::max(longest, ends.back() - ends.front());
  }
  std::vector<Time> best;
  for (auto& [key, ends] : families) {
    const Duration length = ends.back() - ends.front();
    if (std::ssize(ends) >= kLeastSteps && ends.size() > best.size() &&
        length >= scaled(longest, kLeastShareOfLongest) &&
        shortInterval(ends) >= scaled(length / (std::ssize(ends) - 1), kLeastShareOfMean))
      best = std::move(ends);
  }
  if (best.empty()) return best;
  // Nothing marks where the first begins, so it is given a usual length, as far as the rank's start-up allows.
  const Stretches& calls = exchanges.inCalls[trace.key(lead).thread];
  const Time earliest = !calls.empty() && calls.front().end < best.front() ? calls.front().end : trace.span.begin;
  best.insert(best.begin(), std::max(earliest, best.front() - (best.back() - best.front()) / (std::ssize(best) - 1)));
  return best;
}

}  // namespace kernlane
