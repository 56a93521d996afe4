#include "model/analysis/ranks/excess.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "model/analysis/answers/slow_steps.h"
#include "model/analysis/ranks/exchanges.h"
#include "model/records/frameworks.h"
#include "model/records/units.h"

namespace kernlane {
namespace {

/// The median of more ranks would cost more, and be no truer.
constexpr std::size_t kMostCompared = 7;

/// A kind of track, a name on it and, for a wait, its stack.
using Pursuit = std::tuple<TrackKind, NameId, StackId>;

Pursuit pursuitOf(const Trace& trace, TrackKind kind, DescriptorId id) {
  return {kind, trace.nameIds[id],
          kind == TrackKind::SystemCalls ? trace.catalog.descriptors[id].stack : StackId::None};
}

/// By pursuit, the most time that any one row of a rank and its workers has.
std::map<Pursuit, Duration> timesOf(const Analysis& analysis, ProcessId process, const Stretches& stretches) {
  const Trace& trace = analysis.trace();
  const auto& exchanges = analysis.fact<Exchanges>();
  const int rank = trace.catalog.processes[process].rank;
  std::map<Pursuit, Duration> most;
  for (const TrackId track : trace.tracks.ids()) {
    const TrackKey& key = trace.key(track);
    const bool isOwn = key.process == process || (rank >= 0 && trace.catalog.processes[key.process].rank == rank);
    if (!isOwn || key.kind == TrackKind::Stacks || stretches.empty()) continue;
    analysis.stopIfAsked();
    const Stretches ownTime =
        key.thread != ThreadId::None ? without(stretches, exchanges.inCalls[key.thread]) : stretches;
    StretchCursor during(ownTime);
    std::map<Pursuit, Duration> times;
    trace.forEach(track, {stretches.front().begin, stretches.back().end}, [&](EventRef, const Event& event) {
      if (const Duration time = during.timeIn(event.span());
          time > 0 && exchanges.talks[event.descriptor] == Talk::None)
        times[pursuitOf(trace, key.kind, event.descriptor)] += time;
    });
    for (const auto& [pursuit, time] : times) most[pursuit] = std::max(most[pursuit], time);
  }
  return most;
}

class ExcessFinder {
 public:
  explicit ExcessFinder(const Trace& trace) : trace_(trace) {}

  void add(const PathAccount::Entry& entry) {
    const bool isRunnable = entry.obstacle && trace_.catalog.descriptors[*entry.obstacle].kind == EventKind::Runnable;
    if (entry.isOwnTime()) (isRunnable ? withoutCore_ : otherOwnTime_) += entry.time;
    const std::string name = entry.name != NameId::None ? trace_.names[entry.name].brief : "";
    if (entry.obstacle) {
      const Descriptor& wait = trace_.catalog.descriptors[*entry.obstacle];
      const TrackKind kind = wait.kind == EventKind::SystemCall ? TrackKind::SystemCalls
                             : wait.kind == EventKind::Spin     ? TrackKind::Spinning
                                                                : TrackKind::Scheduling;
      add(pursuitOf(trace_, kind, *entry.obstacle),
          {entry.time, 0, 0, entry.thread, trace_.name(*entry.obstacle).brief, describeObstacle(trace_, entry.obstacle),
           placeOf(trace_, wait.stack), isRunnable});
    } else if (entry.functions && entry.functions->hottest()) {
      for (const auto& [line, time] : entry.functions->byLine()) {
        const Place place = placeOfSample(trace_, line);
        add(pursuitOf(trace_, TrackKind::Hotspots, line),
            {time, 0, 0, entry.thread, std::string(place.function), "on its own CPU work", place});
      }
    } else if (entry.isOwnTime() && !name.empty()) {
      add({TrackKind::Ranges, entry.name, {}}, {entry.time, 0, 0, entry.thread, name, fmt::format("in '{}'", name)});
    } else if (entry.example && entry.use != Use::Communication) {
      const TrackKind kind = trace_.key(entry.example->track).kind;
      add({kind, entry.name, {}},
          {entry.time, 0, 0, entry.thread, name, (kind == TrackKind::Stream ? "on the GPU, in " : "in ") + name,
           placeOf(trace_, trace_.descriptor(trace_.event(*entry.example)).stack)});
    }
  }

  Excess greatest(std::span<const std::map<Pursuit, Duration>> others) {
    // A thread that works twice as long waits twice as long for its core, and that is no fault of the core's.
    Duration broughtByWork = 0;
    for (auto& [pursuit, sum] : sums_) {
      std::vector<Duration> times(std::max<std::size_t>(others.size(), 1));
      std::ranges::transform(others, times.begin(),
                             [&](const auto& other) { return other.contains(pursuit) ? other.at(pursuit) : 0; });
      sum.largest.time = sum.time;
      sum.largest.usual = medianOf(times);
      sum.largest.explained = sum.time - sum.largest.usual;
      if (std::get<TrackKind>(pursuit) != TrackKind::Hotspots) continue;
      const Duration brought = scaled(withoutCore_, shareOf(sum.largest.explained, otherOwnTime_));
      sum.largest.explained += brought;
      broughtByWork += std::max<Duration>(brought, 0);
    }
    Excess best;
    for (auto& [pursuit, sum] : sums_) {
      if (sum.largest.lacksACore) sum.largest.explained -= broughtByWork;
      if (sum.largest.explained > best.explained) best = sum.largest;
    }
    return best;
  }

 private:
  struct Sum {
    Duration time = 0;
    Excess largest;
  };

  void add(const Pursuit& pursuit, Excess part) {
    Sum& sum = sums_[pursuit];
    sum.time += part.time;
    if (part.time > sum.largest.time) sum.largest = std::move(part);
  }

  const Trace& trace_;
  std::map<Pursuit, Sum> sums_;
  Duration withoutCore_ = 0;
  Duration otherOwnTime_ = 0;
};

}  // namespace

Excess greatestExcess(const Analysis& analysis, std::span<const PathAccount::Entry* const> path,
                      std::span<const ProcessId> others, const Stretches& stretches) {
  std::vector<std::map<Pursuit, Duration>> usual;
  for (const ProcessId other : others) {
    if (usual.size() < kMostCompared && !analysis.trace().sourceOf(other).isOutline)
      usual.push_back(timesOf(analysis, other, stretches));
  }
  ExcessFinder finder(analysis.trace());
  for (const PathAccount::Entry* entry : path) finder.add(*entry);
  return finder.greatest(usual);
}

std::string occupationOf(const Analysis& analysis, ProcessId process, const Stretches& stretches) {
  const Trace& trace = analysis.trace();
  std::map<Pursuit, Duration> times = timesOf(analysis, process, stretches);
  std::erase_if(times, [&](const auto& entry) {
    const auto [kind, name, stack] = entry.first;
    return (kind != TrackKind::Ranges && kind != TrackKind::Hotspots && kind != TrackKind::Stream) ||
           hasTrait(trace.names[name].full, Trait::StepRange);
  });
  if (times.empty()) return {};
  const Duration most = std::ranges::max(times | std::views::values);
  std::erase_if(times, [&](const auto& entry) { return entry.second < most / 2; });
  const auto innermost = std::ranges::min_element(times, {}, [](const auto& entry) { return entry.second; });
  return trace.names[std::get<NameId>(innermost->first)].brief;
}

}  // namespace kernlane
