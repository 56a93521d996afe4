#include "model/trace/merged_lanes.h"

#include <queue>

namespace kernlane {

MergedLanes::MergedLanes(const Trace& trace, const std::vector<TrackId>& tracks, TimeRange range)
    : span_(trace.extent) {
  for (const TrackId track : tracks) {
    std::uint32_t number = 0;
    for (const Lane& lane : trace.tracks[track].lanes) {
      parts_.push_back({&lane, {track, number++}, lane.within(range)});
      size_ += parts_.back().shown.size();
    }
  }
}

std::size_t MergedLanes::countBefore(Time time) const {
  std::size_t count = 0;
  for (const Part& part : parts_) count += part.indexAt(time) - part.shown.first;
  return count;
}

std::vector<EventRef> MergedLanes::slice(std::size_t first, std::size_t count) const {
  Time start = span_.begin;
  for (Time tooLate = span_.end + 1; tooLate - start > 1;) {
    const Time middle = start + (tooLate - start) / 2;
    (countBefore(middle) <= first ? start : tooLate) = middle;
  }
  using Turn = std::tuple<Time, std::size_t, std::size_t>;  // start, part, index
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> turns;
  const auto queue = [&](std::size_t part, std::size_t index) {
    if (index < parts_[part].shown.last) turns.emplace((*parts_[part].lane)[index].start, part, index);
  };
  for (std::size_t part = 0; part < parts_.size(); ++part) queue(part, parts_[part].indexAt(start));
  std::vector<EventRef> events;
  for (std::size_t position = countBefore(start); !turns.empty() && events.size() < count; ++position) {
    const auto [time, part, index] = turns.top();
    turns.pop();
    if (position >= first)
      events.push_back({parts_[part].ref.track, parts_[part].ref.lane, static_cast<std::uint32_t>(index)});
    queue(part, index + 1);
  }
  return events;
}

std::optional<std::size_t> MergedLanes::positionOf(EventRef event) const {
  const auto own = std::ranges::find(parts_, EventRef{event.track, event.lane}, &Part::ref);
  if (own == parts_.end() || event.index < own->shown.first || event.index >= own->shown.last) return std::nullopt;
  const Time start = (*own->lane)[event.index].start;
  std::size_t position = event.index - own->shown.first;
  for (auto part = parts_.begin(); part != parts_.end(); ++part) {
    if (part != own) position += part->indexAt(part < own ? start + 1 : start) - part->shown.first;
  }
  return position;
}

TimeRange busiestStretch(const Trace& trace) {
  const std::vector<TrackId> streams = trace.tracksOf(TrackKind::Stream);
  const MergedLanes work(trace, streams);
  if (work.size() == 0) return trace.span;
  // Set-up and tear-down are a few operations, far from the rest and with little of the time.
  constexpr std::size_t kOneInSoManyLeftOut = 100;
  constexpr double kLeastShareKept = 0.9;
  const std::size_t leftOut = work.size() / kOneInSoManyLeftOut;
  const auto at = [&](std::size_t position) { return trace.event(work.slice(position, 1).front()); };
  const TimeRange core{at(leftOut).start, at(work.size() - 1 - leftOut).end()};
  // Long operations count however few they are, and so does whatever lies near.
  Duration busy = 0;
  Duration busyInCore = 0;
  TimeRange all = TimeRange::none();
  TimeRange near = core;
  for (const TrackId track : streams) {
    const Lane& lane = trace.tracks[track].lanes.front();
    busy += lane.busyTime(trace.span);
    busyInCore += lane.busyTime(core);
    all.cover(trace.tracks[track].span());
    const IndexRange shown = lane.within({core.begin - core.length() / 2, core.end + core.length() / 2});
    if (!shown.empty()) near.cover({lane[shown.first].start, lane[shown.last - 1].end()});
  }
  return busyInCore < scaled(busy, kLeastShareKept) ? all : near;
}

}  // namespace kernlane
