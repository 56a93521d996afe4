#include "model/analysis/threads/tasks.h"

#include <set>

#include "model/records/frameworks.h"
#include "model/records/units.h"

namespace kernlane {
namespace {

/// So many calls show where a thread's loop is, and so many samples of all threads who calls a function.
constexpr std::size_t kLookedAt = 1000;
/// Some twenty samples. Fewer cannot be divided.
constexpr Duration kLeastToDivide = 40 * kMillisecond;
/// A caller with less of a function's time does not make it a general helper.
constexpr double kLeastShareOfCaller = 0.02;

/// The user's frames, outermost first, and never empty.
using Frames = std::vector<DescriptorId>;

/// Calls `visit(event)` for up to `most` events from all over these positions.
template <class Visit>
void forSome(const Lane& lane, IndexRange among, std::size_t most, Visit visit) {
  // A plain stride would fall in step with the program's loop.
  for (std::size_t i = 0; i < std::min(among.size(), most); ++i)
    visit(lane[among.first + (among.size() <= most ? i : i * 2654435761U % among.size())]);
}

class Stacks {
 public:
  Stacks(const Trace& trace, TimeRange period) : trace_(trace) {
    const std::vector<TrackId> sampled = trace.tracksOf(TrackKind::Hotspots);
    for (const TrackId track : sampled) {
      const Lane& samples = trace.tracks[track].lanes.front();
      forSome(samples, samples.within(period), 1 + kLookedAt / sampled.size(), [&](const Event& event) {
        noteCallers(at({trace.key(track).thread, event.descriptor, event.start + event.duration / 2}), event.duration);
      });
    }
  }

  Frames at(const FunctionTally::Moment& moment) {
    Frames frames;
    if (const std::optional<TrackId> track = trace_.trackOf(TrackKind::Stacks, moment.thread)) {
      for (const Lane& depth : trace_.tracks[*track].lanes) {
        const IndexRange found = depth.within({moment.time, moment.time + 1});
        if (found.empty() || nameOf(depth[found.first].descriptor) == nameOf(moment.line)) break;
        if (isUsers(depth[found.first].descriptor)) frames.push_back(depth[found.first].descriptor);
      }
    }
    frames.push_back(moment.line);
    return frames;
  }

  void noteCallers(const Frames& frames, Duration weight) {
    for (std::size_t i = 1; i < frames.size(); ++i) callers_[nameOf(frames[i])][nameOf(frames[i - 1])] += weight;
  }

  bool hasSeveralCallers(DescriptorId frame) {
    Tally all;
    for (const auto& [caller, time] : callers_[nameOf(frame)]) all.add(time);
    return shareOf(all.total - all.longest, all.total) >= kLeastShareOfCaller;
  }

  StringId nameOf(DescriptorId frame) const { return trace_.catalog.descriptors[frame].name; }

 private:
  bool isUsers(DescriptorId frame) {
    const auto [known, added] = isUsers_.try_emplace(frame);
    if (added) {
      const Place place = placeOfSample(trace_, frame);
      known->second =
          place.line != 0 && authorOf(trace_.catalog.strings[nameOf(frame)], {}, place.file) == Author::User;
    }
    return known->second;
  }

  const Trace& trace_;
  std::map<DescriptorId, bool> isUsers_;
  std::map<StringId, std::map<StringId, Duration>> callers_;
};

/// The user's functions that half of a thread's calls to CUDA are made within, and the lines that make any.
struct Loop {
  Loop(const Trace& trace, ThreadId thread) {
    const Lane* calls = thread != ThreadId::None ? trace.laneOf(TrackKind::Calls, thread) : nullptr;
    if (calls == nullptr) return;
    std::map<StringId, std::size_t> counts;
    std::size_t stacks = 0;
    forSome(*calls, calls->whole(), kLookedAt, [&](const Event& call) {
      const StackId stack = trace.descriptor(call).stack;
      if (stack == StackId::None) return;
      ++stacks;
      callingLines.insert(placeOf(trace, stack).source());
      std::set<StringId> within;
      for (StackId id = stack; id != StackId::None; id = trace.catalog.stacks[id].caller) {
        if (trace.catalog.stacks[id].author == Author::User) within.insert(trace.catalog.stacks[id].function);
      }
      for (const StringId function : within) ++counts[function];
    });
    for (const auto& [function, count] : counts) {
      if (2 * count >= stacks) functions.insert(trace.catalog.strings[function]);
    }
  }

  std::set<std::string_view> functions;
  std::set<std::string> callingLines;
};

struct Lines {
  std::map<DescriptorId, Duration> times;
  Duration total = 0;

  void add(DescriptorId line, Duration time) {
    times[line] += time;
    total += time;
  }
};

Task taskOf(const Trace& trace, const Lines& lines, Duration all) {
  std::map<NameId, Lines> byFunction;
  for (const auto& [line, time] : lines.times) byFunction[trace.nameIds[line]].add(line, time);
  Task task{.share = shareOf(lines.total, all)};
  for (const auto& [name, own] : byFunction) {
    const auto hottest = std::ranges::max_element(own.times, {}, [](const auto& line) { return line.second; });
    task.functions.push_back({placeOfSample(trace, hottest->first), shareOf(own.total, lines.total)});
  }
  std::ranges::stable_sort(task.functions, std::greater(), &Task::Function::share);
  return task;
}

}  // namespace

std::vector<Task> tasksOf(const Trace& trace, const FunctionTally& tally, ThreadId looping) {
  if (tally.moments().empty()) return {};
  const auto [first, last] = std::ranges::minmax(tally.moments(), {}, &FunctionTally::Moment::time);
  Stacks stacks(trace, {first.time, last.time + 1});
  std::vector<Frames> seen;
  Duration all = 0;
  for (const FunctionTally::Moment& moment : tally.moments()) {
    stacks.noteCallers(seen.emplace_back(stacks.at(moment)), moment.weight);
    all += moment.weight;
  }
  const Loop loop(trace, all >= kLeastToDivide ? looping : ThreadId::None);
  const auto isLoops = [&](DescriptorId frame) { return loop.functions.contains(trace.name(frame).brief); };
  std::map<StringId, Lines> byCallee;
  Lines atCalls;
  for (std::size_t i = 0; i < seen.size(); ++i) {
    const Frames& frames = seen[i];
    const auto callee =
        std::min(std::ranges::find_if(frames.rbegin(), frames.rend(), isLoops).base(), frames.end() - 1);
    auto named = frames.end() - 1;
    while (named > callee && stacks.hasSeveralCallers(*named)) --named;
    const bool isAtCall = loop.callingLines.contains(placeOfSample(trace, frames.back()).source());
    (isAtCall || loop.functions.empty() ? atCalls : byCallee[stacks.nameOf(*callee)])
        .add(isAtCall ? frames.back() : *named, tally.moments()[i].weight);
  }
  std::vector<Lines> groups;
  groups.reserve(byCallee.size() + 1);
  for (auto& [callee, lines] : byCallee) groups.push_back(std::move(lines));
  std::ranges::stable_sort(groups, std::greater(), &Lines::total);
  // A sample that is taken within a call spills over the work beside it, so those cannot be told from the largest task.
  if (groups.empty() || atCalls.total > groups.front().total) groups.emplace(groups.begin());
  for (const auto& [line, time] : atCalls.times) groups.front().add(line, time);
  std::vector<Task> tasks;
  tasks.reserve(groups.size());
  for (const Lines& lines : groups) tasks.push_back(taskOf(trace, lines, all));
  return tasks;
}

}  // namespace kernlane
