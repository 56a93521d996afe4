#include "model/analysis/answers/idle_stacks.h"

#include "model/analysis/answers/idle_gaps.h"
#include "model/records/frameworks.h"
#include "model/records/names.h"

namespace kernlane {
namespace {

/// Adds sampled stacks in the form that calls' stacks have: by their brief names, and from `main` on.
class SampleAdder {
 public:
  SampleAdder(const Trace& trace, CallTreeBuilder& builder) : trace_(trace), builder_(builder) {}

  /// Returns how much of `within` the samples cover.
  Duration add(std::span<const Lane> lanes, TimeRange within, std::uint32_t caller, std::string_view cause,
               bool isOutermost = true) {
    Duration covered = 0;
    if (lanes.empty()) return 0;
    lanes.front().forEach(lanes.front().within(within), [&](std::size_t, const Event& event) {
      const TimeRange span = event.span().clippedTo(within);
      const std::string& name = trace_.name(event.descriptor).brief;
      const std::string& place = trace_.catalog.strings[trace_.descriptor(event).detail];
      const bool isLeftOut = isOutermost && isSystems(event.descriptor);
      const std::uint32_t node = isLeftOut ? caller : builder_.add(caller, name, name, place, span.length());
      if (const Duration own = span.length() - add(lanes.subspan(1), span, node, cause, isLeftOut); own > 0)
        builder_.add(node, cause, cause, place, own);
      covered += span.length();
    });
    return covered;
  }

 private:
  bool isSystems(DescriptorId id) {
    const auto [entry, added] = isSystems_.try_emplace(id);
    if (!added) return entry->second;
    const std::string_view file = placeOfSample(trace_, id).file;
    return entry->second =
               authorOf(trace_.catalog.strings[trace_.catalog.descriptors[id].name], file, file) == Author::System;
  }

  const Trace& trace_;
  CallTreeBuilder& builder_;
  absl::flat_hash_map<DescriptorId, bool> isSystems_;
};

}  // namespace

IdleStacks::IdleStacks(const Analysis& analysis) {
  const Trace& trace = analysis.trace();
  CallTreeBuilder builder("All GPU idle time");
  SampleAdder samples(trace, builder);
  std::map<IdleGaps::Reason, Duration> sampled;
  const IdleGaps gaps(analysis, nullptr, [&](TimeRange span, const IdleGaps::Reason& reason) {
    if (!mayBeOwnWork(reason.cause) || !analysis.scope().includes(reason.thread)) return;
    const std::optional<TrackId> track = trace.trackOf(TrackKind::Stacks, reason.thread);
    if (!track) return;
    const std::vector<Lane>& lanes = trace.tracks[*track].lanes;
    const std::uint32_t owner =
        builder.add(trace, {ownersStackAt(analysis, reason.thread, span.begin)}, lanes.front().busyTime(span));
    sampled[reason] += samples.add(lanes, span, owner, nameOf(reason.cause).title);
  });
  for (const IdleGaps::Total& total : gaps.totals) {
    if (!analysis.scope().includes(total.reason.thread)) continue;
    const std::string_view cause = nameOf(total.reason.cause).title;
    Duration rest = total.idle - sampled[total.reason];
    for (const auto& [stack, time] : total.stacks) {
      builder.add(builder.add(trace, stack, time), cause, cause, stack.place(trace).source(), time);
      rest -= time;
    }
    if (rest > 0) builder.add(0, cause, cause, "", rest);
  }
  tree = builder.finish();
}

}  // namespace kernlane
