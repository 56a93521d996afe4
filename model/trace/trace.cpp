#include "model/trace/trace.h"

#include <fmt/format.h>

#include <algorithm>

namespace kernlane {

std::size_t Track::eventCount() const {
  std::size_t count = 0;
  for (const Lane& lane : lanes) count += lane.size();
  return count;
}

TimeRange Track::span() const {
  TimeRange span = TimeRange::none();
  for (const Lane& lane : lanes) span.cover(lane.span());
  return span;
}

std::span<const Sample> Track::readingsIn(TimeRange range) const {
  if (range.empty()) return {};
  const auto after = std::ranges::upper_bound(samples, range.begin, {}, &Sample::time);
  return {after == samples.begin() ? after : after - 1,
          std::ranges::lower_bound(samples, range.end, {}, &Sample::time)};
}

StreamKind Trace::streamKind(TrackId track) const {
  const auto& streams = catalog.processes[key(track).process].streams;
  const auto found = streams.find(key(track).stream);
  return found != streams.end() ? found->second.kind : StreamKind::Unknown;
}

bool Trace::isMain(ThreadId thread) const {
  return catalog.threads[thread].tid == catalog.processes[catalog.threads[thread].process].pid;
}

std::vector<Argument> Trace::argumentsOf(EventRef ref) const {
  const Event owner = event(ref);
  std::vector<Argument> found;
  tracks[ref.track].arguments.forEachIn(owner.start, owner.start, [&](std::size_t, const Argument& argument) {
    if (argument.descriptor == owner.descriptor) found.push_back(argument);
  });
  return found;
}

std::span<const Exchange> Trace::exchangesOf(EventRef ref) const {
  const Track& track = tracks[ref.track];
  if (track.exchanges.empty()) return {};
  const Time start = event(ref).start;
  const std::span<const Exchange> found = std::ranges::equal_range(track.exchanges, start, {}, &Exchange::start);
  const auto startsThen = [=](const Lane& lane) { return lane.countBefore(start + 1) > lane.countBefore(start); };
  const bool isOuter = !found.empty() && std::ranges::any_of(std::views::drop(track.lanes, ref.lane + 1), startsThen);
  return isOuter ? std::span<const Exchange>() : found;
}

const Source& Trace::sourceOf(ProcessId process) const {
  return std::ranges::upper_bound(sources, process, {}, &Source::firstProcess)[-1];
}

std::string Trace::textOf(const Argument& argument) const {
  if (const auto* text = std::get_if<StringId>(&argument.value)) return catalog.strings[*text];
  const auto* real = std::get_if<double>(&argument.value);
  return real != nullptr ? fmt::to_string(*real) : fmt::to_string(std::get<std::int64_t>(argument.value));
}

std::int64_t Trace::eventCount() const {
  std::int64_t count = 0;
  for (const Source& source : sources) count += source.events;
  return count;
}

std::vector<Measurement> Trace::measurements() const {
  std::vector<Measurement> all;
  for (const Source& source : sources) std::ranges::copy(source.run.measurements, std::back_inserter(all));
  return all;
}

std::vector<TrackId> Trace::tracksOf(TrackKind kind) const {
  std::vector<TrackId> found;
  for (const TrackId id : tracks.ids()) {
    if (key(id).kind == kind && !(tracks[id].lanes.empty() && tracks[id].samples.empty())) found.push_back(id);
  }
  return found;
}

std::optional<TrackId> Trace::trackOf(TrackKind kind, ThreadId thread) const {
  const auto found = std::ranges::find(tracksByThread[thread], kind, [this](TrackId id) { return key(id).kind; });
  return found != tracksByThread[thread].end() ? std::optional(*found) : std::nullopt;
}

const Lane* Trace::laneOf(TrackKind kind, ThreadId thread) const {
  const std::optional<TrackId> track = trackOf(kind, thread);
  return track ? tracks[*track].lanes.data() : nullptr;
}

std::vector<ThreadId> Trace::activeThreads() const {
  std::map<ThreadId, Time> firstEvent;
  for (const TrackKind kind : {TrackKind::Calls, TrackKind::Ranges, TrackKind::Hotspots, TrackKind::SystemCalls}) {
    for (const TrackId id : tracksOf(kind)) {
      Time& first = firstEvent.try_emplace(key(id).thread, kTimeLimit).first->second;
      first = std::min(first, tracks[id].span().begin);
    }
  }
  std::vector<ThreadId> threads;
  threads.reserve(firstEvent.size());
  for (const auto& entry : firstEvent) threads.push_back(entry.first);
  std::ranges::stable_sort(threads, {}, [&](ThreadId id) {
    const Thread& thread = catalog.threads[id];
    const Process& process = catalog.processes[thread.process];
    return std::tuple(std::string_view(process.host), process.rank, thread.process,
                      thread.start == kNoTime ? firstEvent[id] : thread.start);
  });
  return threads;
}

std::string Trace::streamLabel(TrackId track) const {
  const TrackKey& stream = key(track);
  const auto& streams = catalog.processes[stream.process].streams;
  if (const auto found = streams.find(stream.stream); found != streams.end()) {
    if (!found->second.name.empty()) return fmt::format("{} (stream {})", found->second.name, stream.stream);
    if (found->second.kind == StreamKind::LegacyDefault) return fmt::format("Default stream {}", stream.stream);
  }
  return fmt::format("Stream {}", stream.stream);
}

std::string Trace::trackLabel(TrackId track) const {
  const std::string& name = catalog.strings[key(track).name];
  switch (key(track).kind) {
    case TrackKind::Calls: return "CUDA calls";
    case TrackKind::Ranges: return name.empty() ? "NVTX" : name;
    case TrackKind::Stream: return streamLabel(track);
    case TrackKind::Overhead: return "Profiler and driver";
    case TrackKind::Stacks: return "Call stacks";
    case TrackKind::Hotspots: return "CPU samples";
    case TrackKind::Joins: return "Thread joins";
    case TrackKind::SystemCalls: return "System calls";
    case TrackKind::Scheduling: return "Off its core";
    case TrackKind::Spinning: return "Spinning";
    case TrackKind::Allocations: return "Memory in use";
    case TrackKind::LiveTensors: return "Live tensors";
    default: return name;
  }
}

std::string Trace::placeLabel(TrackId track) const {
  const TrackKey& place = key(track);
  return (place.thread != ThreadId::None   ? catalog.threads[place.thread].label()
          : place.device != DeviceId::None ? fmt::format("GPU {}", catalog.devices[place.device].ordinal)
                                           : processLabel(place.process)) +
         ", " + trackLabel(track);
}

std::string Trace::processLabel(ProcessId id) const {
  const Process& process = catalog.processes[id];
  std::string label = process.rank >= 0 ? fmt::format("Rank {}: ", process.rank) : "";
  if (process.name.empty()) return label + (process.pid == 0 ? "Process" : fmt::format("Process {}", process.pid));
  return label + fmt::format("{} (pid {})", process.name, process.pid);
}

}  // namespace kernlane
