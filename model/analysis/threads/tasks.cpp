#include "model/analysis/threads/tasks.h"

#include "model/analysis/scatter.h"
#include "model/records/frameworks.h"
#include "model/records/stack_writer.h"
#include "model/records/units.h"

namespace kernlane {
namespace {

/// So many calls show where a thread's loop is, and so many samples of all threads who calls a function.
constexpr std::size_t kLookedAt = 1000;
/// Some twenty samples. Fewer cannot be divided.
constexpr Duration kLeastToDivide = 40 * kMillisecond;
/// A caller with less of a function's time does not make it a general helper.
constexpr double kLeastShareOfCaller = 0.02;

/// The user's frames, outermost first.
using Frames = std::vector<DescriptorId>;

/// Calls `visit(event)` for up to `most` events from all over these positions.
template <class Visit>
void forSome(const Lane& lane, IndexRange among, std::size_t most, Visit visit) {
  for (std::size_t i = 0; i < std::min(among.size(), most); ++i)
    visit(lane[among.first + (among.size() <= most ? i : scattered(i, among.size()))]);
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

  /// None for a sample that was taken within a call to CUDA or OpenMP, and only spills over the work beside that.
  Frames at(const FunctionTally::Moment& moment) {
    Frames frames;
    bool isPastLine = false;
    if (const std::optional<TrackId> track = trace_.trackOf(TrackKind::Stacks, moment.thread)) {
      for (const Lane& depth : trace_.tracks[*track].lanes) {
        const IndexRange found = depth.within({moment.time, moment.time + 1});
        if (found.empty()) break;
        const DescriptorId frame = depth[found.first].descriptor;
        if (isPastLine && ownerOf(frame) == Owner::Runtime) return {};
        isPastLine |= nameOf(frame) == nameOf(moment.line);
        if (!isPastLine && ownerOf(frame) == Owner::User) frames.push_back(frame);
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
  enum class Owner : std::uint8_t { User, Runtime, Other };

  Owner ownerOf(DescriptorId frame) {
    const auto [known, added] = owners_.try_emplace(frame, Owner::Other);
    if (!added) return known->second;
    const Place place = placeOfSample(trace_, frame);
    if (place.line != 0 && authorOf(trace_.catalog.strings[nameOf(frame)], {}, place.file) == Author::User)
      known->second = Owner::User;
    if (isOneOf(partOf(place.file), {SampledFrame::Part::Driver, SampledFrame::Part::Team}))
      known->second = Owner::Runtime;
    return known->second;
  }

  const Trace& trace_;
  std::map<DescriptorId, Owner> owners_;
  std::map<StringId, std::map<StringId, Duration>> callers_;
};

/// The user's functions that half of a thread's calls to CUDA are made within.
std::set<std::string_view> loopOf(const Trace& trace, ThreadId thread) {
  const Lane* calls = thread != ThreadId::None ? trace.laneOf(TrackKind::Calls, thread) : nullptr;
  if (calls == nullptr) return {};
  std::map<StringId, std::size_t> counts;
  std::size_t stacks = 0;
  forSome(*calls, calls->whole(), kLookedAt, [&](const Event& call) {
    std::set<StringId> within;
    for (StackId id = trace.descriptor(call).stack; id != StackId::None; id = trace.catalog.stacks[id].caller) {
      if (trace.catalog.stacks[id].author == Author::User) within.insert(trace.catalog.stacks[id].function);
    }
    for (const StringId function : within) ++counts[function];
    stacks += within.empty() ? 0 : 1;
  });
  std::set<std::string_view> functions;
  for (const auto& [function, count] : counts) {
    if (2 * count >= stacks) functions.insert(trace.catalog.strings[function]);
  }
  return functions;
}

struct Lines {
  std::map<DescriptorId, Duration> times;
  Duration total = 0;
  std::set<NameId> sampled;

  void add(DescriptorId line, Duration time) {
    times[line] += time;
    total += time;
  }
};

Task taskOf(const Trace& trace, const Lines& lines, Duration all) {
  std::map<NameId, Lines> byFunction;
  for (const auto& [line, time] : lines.times) byFunction[trace.nameIds[line]].add(line, time);
  Task task{.share = shareOf(lines.total, all), .sampled = lines.sampled};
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
  std::vector<std::pair<Frames, Duration>> seen;
  Duration all = 0;
  for (const FunctionTally::Moment& moment : tally.moments()) {
    Frames frames = stacks.at(moment);
    if (frames.empty()) continue;
    stacks.noteCallers(frames, moment.weight);
    seen.emplace_back(std::move(frames), moment.weight);
    all += moment.weight;
  }
  const std::set<std::string_view> loop = loopOf(trace, all >= kLeastToDivide ? looping : ThreadId::None);
  const auto isLoops = [&](DescriptorId frame) { return loop.contains(trace.name(frame).brief); };
  std::map<StringId, Lines> byCallee;
  for (const auto& [frames, weight] : seen) {
    const auto callee =
        std::min(std::ranges::find_if(frames.rbegin(), frames.rend(), isLoops).base(), frames.end() - 1);
    // A lambda's name would say less than the helper's.
    const bool isHelper = callee != frames.end() - 1 && stacks.hasSeveralCallers(frames.back()) &&
                          !hasTrait(trace.name(frames.end()[-2]).full, Trait::Lambda);
    Lines& lines = byCallee[loop.empty() ? StringId::Empty : stacks.nameOf(*callee)];
    lines.add(frames.end()[isHelper ? -2 : -1], weight);
    lines.sampled.insert(trace.nameIds[frames.back()]);
  }
  std::vector<Task> tasks;
  tasks.reserve(byCallee.size());
  for (const auto& [callee, lines] : byCallee) tasks.push_back(taskOf(trace, lines, all));
  std::ranges::stable_sort(tasks, std::greater(), &Task::share);
  return tasks;
}

}  // namespace kernlane
