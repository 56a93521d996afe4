#include "model/analysis/answers/what_if.h"

#include <fmt/ranges.h>

#include "model/analysis/ranks/exchanges.h"
#include "model/analysis/threads/pieces.h"
#include "model/records/error.h"
#include "model/records/units.h"

namespace kernlane {
namespace {

/// For each thread, the time that it spends within the chosen ranges: its own, and those of the thread it works for.
IdVector<ThreadId, Stretches> timeWithin(const Analysis& analysis, const IdVector<DescriptorId, char>& chosen,
                                         std::string_view ownName) {
  const Trace& trace = analysis.trace();
  const auto& lives = analysis.fact<ThreadLives>();
  IdVector<ThreadId, Stretches> ranges(lives.size());
  for (const TrackId track : trace.tracksOf(TrackKind::Ranges)) {
    if (!analysis.scope().includes(trace.key(track).thread)) continue;
    trace.forEach(track, analysis.scope().range, [&](EventRef, const Event& range) {
      if (chosen[range.descriptor] != 0 || trace.wholeName(range) == ownName)
        ranges[trace.key(track).thread].push_back(range.span());
    });
  }
  for (const ThreadId id : lives.ids()) {
    if (lives[id].owner != id) std::ranges::copy(ranges[lives[id].owner], std::back_inserter(ranges[id]));
  }
  for (Stretches& own : ranges) own = unionOf(std::move(own));
  return ranges;
}

/// The same for waits and sampled functions. A kernel's or a call's name may be a function's too, and then means those.
IdVector<ThreadId, Stretches> timeOnCpuWithin(const Analysis& analysis, const IdVector<DescriptorId, char>& chosen) {
  const Trace& trace = analysis.trace();
  IdVector<ThreadId, Stretches> spans(trace.catalog.threads.size());
  const auto isOther = [&](DescriptorId id) {
    return chosen[id] != 0 &&
           !isOneOf(trace.catalog.descriptors[id].kind, {EventKind::Function, EventKind::SystemCall});
  };
  if (std::ranges::any_of(chosen.ids(), isOther)) return spans;
  for (const TrackId track : trace.tracks.ids()) {
    const TrackKey& key = trace.key(track);
    if (!isOneOf(key.kind, {TrackKind::Stacks, TrackKind::SystemCalls}) || !analysis.scope().includes(key.thread))
      continue;
    trace.forEach(track, analysis.scope().range, [&](EventRef, const Event& event) {
      if (chosen[event.descriptor] != 0) spans[key.thread].push_back(event.span());
    });
  }
  for (Stretches& own : spans) own = unionOf(std::move(own));
  return spans;
}

}  // namespace

std::vector<NameId> findNames(const Trace& trace, std::string_view name) {
  std::vector<NameId> found;
  std::vector<std::string> similar;
  for (const NameId id : trace.names.ids()) {
    const auto& [full, brief] = trace.names[id];
    if (full == name || brief == name || brief.substr(0, brief.find('<')) == name) found.push_back(id);
    if (full.find(name) != std::string::npos && similar.size() < 8) similar.push_back(brief);
  }
  const auto isOwnName = [&](std::uint32_t place) { return trace.ownNames[place] == name; };
  if (!found.empty() || std::ranges::any_of(std::views::iota(0U, trace.ownNames.size()), isOwnName)) return found;
  if (similar.empty())
    throw Error("no kernel, call or range is named '{}': 'kernlane report summary' lists the names", name);
  throw Error("no kernel, call or range is named '{}': similar names are {}", name, fmt::join(similar, ", "));
}

Prediction predict(const Analysis& analysis, const std::vector<NameId>& names, double speedUp,
                   std::string_view ownName) {
  const Trace& trace = analysis.trace();
  const Scope& scope = analysis.scope();
  IdVector<DescriptorId, char> chosen;
  for (const NameId name : trace.nameIds) chosen.push_back(std::ranges::find(names, name) != names.end());
  IdVector<ThreadId, Stretches> ranges = timeOnCpuWithin(analysis, chosen);
  const bool isOnCpuOnly = !std::ranges::all_of(ranges, &Stretches::empty);
  if (!isOnCpuOnly) ranges = timeWithin(analysis, chosen, ownName);
  IdVector<ThreadId, StretchCursor> within;
  for (const Stretches& own : ranges) within.emplace_back(own);
  const auto isChosen = [&](DescriptorId id, ThreadId thread) { return chosen[id] != 0 && scope.includes(thread); };
  const auto isTalking = [&inCalls = analysis.fact<Exchanges>().inCalls](const Node& node) {
    return StretchCursor(inCalls[node.thread]).contains(node.start);
  };
  PieceCutter cutter(analysis);
  const Change change{
      .effect =
          [&](const Node& node, Outlook) {
            if (!node.isWork()) {
              const bool changes = isChosen(node.descriptor, node.thread) || within[node.thread].contains(node.start);
              return changes ? Effect{.kept = 1 / speedUp, .dropsWait = speedUp == kRemoved} : Effect();
            }
            if (isOnCpuOnly) return Effect();
            // A faster launch does not make its kernel faster, but a removed one launches nothing.
            const bool followsItsCall =
                node.call != Node::kNoCall &&
                (within[node.thread].contains(node.issue.begin) ||
                 (isChosen(node.partner, node.thread) &&
                  (speedUp == kRemoved || trace.catalog.descriptors[node.descriptor].kind == EventKind::Memcpy)));
            return isChosen(node.descriptor, node.thread) || followsItsCall ? Effect{.kept = 1 / speedUp} : Effect();
          },
      .pauseSaved =
          [&](const Node& node, TimeRange pause, Outlook) {
            Duration time = 0;
            within[node.thread].forEach(pause, [&](TimeRange part) {
              cutter.cutPause(node, part, [&](const Piece& piece) {
                time += piece.activity == Activity::Overhead ? 0 : piece.span.length();
              });
            });
            return time - scaled(time, 1 / speedUp);
          },
      .transferKept =
          [&](const Node& node) {
            return within[node.thread].contains(node.start) && isTalking(node) ? 1 / speedUp : 1;
          },
      .during = {scope.range}};
  const Duration before = analysis.window().length();
  Estimate saving = estimate(analysis, {&change, 1}).front();
  for (Duration* time : {&saving.likely, &saving.low, &saving.high}) *time = std::min(*time, before);
  return {before, before - saving.likely, saving};
}

std::string describe(const Prediction& prediction) {
  const auto& [before, after, saving] = prediction;
  const double share = shareOf(std::abs(before - after), before);
  const std::string range = shareOf(saving.high - saving.low, before) < kLeastGain
                                ? ""
                                : fmt::format(" It could be from {} to {}.", formatDuration(before - saving.high),
                                              formatDuration(before - saving.low));
  return (share < kLeastGain
              ? fmt::format("The run would still take {}: something else sets its length.", formatDuration(before))
              : fmt::format("The run would take {} instead of {}: {} {}.", formatDuration(after),
                            formatDuration(before), formatShare(share), after < before ? "less" : "more")) +
         range + saving.caveats();
}

}  // namespace kernlane
