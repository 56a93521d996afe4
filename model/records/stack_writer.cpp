#include "model/records/stack_writer.h"

#include "model/records/frameworks.h"
#include "model/records/names.h"

namespace kernlane {
namespace {

/// A team's runtime does next to nothing itself but wait. The driver's spinning is within a call that is recorded.
bool isSpinning(const SampledStack& stack) {
  using enum SampledFrame::Part;
  const auto innermost = std::ranges::find_if(stack.rbegin(), stack.rend(), [](const SampledFrame& frame) {
    return frame.author != Author::System || frame.part == Driver || frame.part == Team;
  });
  if (innermost != stack.rend() && innermost->author == Author::System) return innermost->part == Team;
  return stack.back().function == "pthread_spin_lock" || stack.back().function == "sched_yield";
}

/// The frame that says where in the program it is.
const SampledFrame& placeOf(const SampledStack& stack) {
  return *std::ranges::max_element(stack.rbegin(), stack.rend(), {}, [](const SampledFrame& frame) {
    return prominence(frame.author, splitPlace(frame.place).second != 0);
  });
}

}  // namespace

std::string SampledFrame::briefName() const {
  return part == Part::Python ? function : shortenFunctionName(demangle(function));
}

std::string nameOfUnknownIn(std::string_view path) { return "[" + std::string(path.substr(path.rfind('/') + 1)) + "]"; }

SampledFrame::Part partOf(std::string_view path) {
  using enum SampledFrame::Part;
  const std::string_view library = path.substr(path.rfind('/') + 1);
  return hasTrait(library, Trait::DriverLibrary) ? Driver
         : hasTrait(library, Trait::TeamLibrary) ? Team
         : hasTrait(library, Trait::Interpreter) ? Interpreter
                                                 : Other;
}

StackWriter::StackWriter(CatalogBuilder& catalog, ThreadId thread, Sink sink)
    : catalog_(catalog),
      sink_(std::move(sink)),
      stacks_(catalog_.threadTrack(TrackKind::Stacks, thread)),
      thread_(thread) {}

Event StackWriter::open(const SampledFrame& frame, Time start) {
  return {start, 0,
          catalog_.describe({.kind = EventKind::Function,
                             .name = catalog_.intern(frame.function),
                             .detail = catalog_.intern(frame.place)})};
}

Event StackWriter::openSpin(const SampledFrame& frame, Time start) {
  const auto [file, line] = splitPlace(frame.place);
  const StackId place = frame.author == Author::System
                            ? StackId::None
                            : catalog_.stack({StackId::None, catalog_.intern(frame.briefName()), catalog_.intern(file),
                                              line, frame.author});
  return {start, 0, catalog_.describe({.kind = EventKind::Spin, .name = catalog_.intern("spin"), .stack = place})};
}

void StackWriter::add(TimeRange span, const SampledStack& stack, bool standsStill) {
  constexpr Duration kLongestOpen = 250 * kMillisecond;  // what a killed recorder may lose
  const Time start = std::max(span.begin, end_);
  if (start >= span.end) return;
  if (start != end_ || (!open_.empty() && end_ - open_.front().start > kLongestOpen)) flush();
  std::size_t same = 0;
  while (same < std::min(open_.size(), stack.size()) &&
         catalog_.strings[catalog_.descriptors[open_[same].descriptor].name] == stack[same].function)
    ++same;
  closeFrom(same);
  for (std::size_t depth = same; depth < stack.size(); ++depth) open_.push_back(open(stack[depth], start));

  const Event hotspot =
      standsStill || isSpinning(stack) ? openSpin(placeOf(stack), start) : open(placeOf(stack), start);
  if (hotspot_ && hotspot_->descriptor != hotspot.descriptor) closeHotspot();
  if (!hotspot_) hotspot_ = hotspot;
  end_ = span.end;
}

void StackWriter::closeFrom(std::size_t depth) {
  // Callers first: of two events with the same times, the one that is written first is the outer.
  for (std::size_t i = depth; i < open_.size(); ++i)
    sink_(stacks_, {open_[i].start, end_ - open_[i].start, open_[i].descriptor});
  open_.resize(depth);
}

void StackWriter::closeHotspot() {
  if (!hotspot_) return;
  const TrackKind kind =
      catalog_.descriptors[hotspot_->descriptor].kind == EventKind::Spin ? TrackKind::Spinning : TrackKind::Hotspots;
  sink_(catalog_.threadTrack(kind, thread_), {hotspot_->start, end_ - hotspot_->start, hotspot_->descriptor});
  hotspot_.reset();
}

void StackWriter::flush() {
  closeFrom(0);
  closeHotspot();
}

}  // namespace kernlane
