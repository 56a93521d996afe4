#include "collector/sampling/stack_writer.h"

namespace kernlane::recorder {

StackWriter::StackWriter(Recording& recording, ThreadId thread)
    : recording_(recording),
      stacks_(recording.catalog.threadTrack(TrackKind::Stacks, thread)),
      hotspots_(recording.catalog.threadTrack(TrackKind::Hotspots, thread)) {}

Event StackWriter::open(const SampledFrame& frame, Time start) {
  CatalogBuilder& catalog = recording_.catalog;
  return {start, 0,
          catalog.describe({.kind = EventKind::Function,
                            .name = catalog.intern(frame.function),
                            .detail = catalog.intern(frame.place)})};
}

void StackWriter::add(Time time, Duration weight, const std::vector<SampledFrame>& stack) {
  constexpr Duration kLongestOpen = 250 * kMillisecond;  // what a killed recorder may lose
  // A sample stands for the CPU time before it. Where the thread also slept, a gap is left.
  const bool follows = time - end_ < weight + weight / 8;
  if (!follows || (!open_.empty() && end_ - open_.front().start > kLongestOpen)) flush();
  const Time start = follows ? end_ : time - weight;
  const CatalogBuilder& catalog = recording_.catalog;
  std::size_t same = 0;
  while (same < std::min(open_.size(), stack.size()) &&
         catalog.strings[catalog.descriptors[open_[same].descriptor].name] == stack[same].function)
    ++same;
  closeFrom(same);
  for (std::size_t depth = same; depth < stack.size(); ++depth) open_.push_back(open(stack[depth], start));

  const auto own = std::ranges::find(stack.rbegin(), stack.rend(), false, &SampledFrame::isSystemCode);
  const Event hotspot = open(own != stack.rend() ? *own : stack.back(), start);
  if (hotspot_ && hotspot_->descriptor != hotspot.descriptor) closeHotspot();
  if (!hotspot_) hotspot_ = hotspot;
  end_ = std::max(time, start + 1);
}

void StackWriter::closeFrom(std::size_t depth) {
  // Callers first: of two events with the same times, the one that is written first is the outer.
  for (std::size_t i = depth; i < open_.size(); ++i)
    recording_.add(stacks_, {open_[i].start, end_ - open_[i].start, open_[i].descriptor});
  open_.resize(depth);
}

void StackWriter::closeHotspot() {
  if (hotspot_) recording_.add(hotspots_, {hotspot_->start, end_ - hotspot_->start, hotspot_->descriptor});
  hotspot_.reset();
}

void StackWriter::flush() {
  closeFrom(0);
  closeHotspot();
}

}  // namespace kernlane::recorder
