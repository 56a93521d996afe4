#include "model/analysis/inference/step_ranges.h"

#include "model/analysis/inference/repetition.h"
#include "model/records/frameworks.h"
#include "model/records/units.h"
#include "model/trace/lane_merge.h"

namespace kernlane {
namespace {

/// A library's range around one call recurs too, but holds little.
constexpr double kLeastShareOfCalls = 0.5;
/// An epoch holds hardly more than its steps do, so shares are compared only this finely.
constexpr double kShareGrain = 0.05;

struct Family {
  StepRanges ranges;
  std::size_t calls = 0;

  void countCalls(const std::vector<const Lane*>& lanes) {
    calls = 0;
    for (const Lane* lane : lanes) {
      for (const TimeRange span : ranges.spans) calls += lane->within(span).size();
    }
  }
};

/// The two families' ranges as parts of one step each, if they take turns.
std::optional<std::vector<TimeRange>> joined(std::vector<TimeRange> spans, const std::vector<TimeRange>& others) {
  for (std::size_t i = 0; i < spans.size(); ++i) {
    spans[i].cover(others[i]);
    if (i > 0 && spans[i].begin < spans[i - 1].end) return std::nullopt;
  }
  return spans;
}

/// Ranges such as "forward", "backward" and "update" make up a step together.
void joinParts(std::map<std::string, Family>& families, const std::vector<const Lane*>& callLanes) {
  std::map<std::size_t, std::vector<Family*>> byCount;
  for (auto& [stem, family] : families) {
    if (!family.ranges.isDeclared && std::ssize(family.ranges.spans) >= kLeastSteps)
      byCount[family.ranges.spans.size()].push_back(&family);
  }
  for (auto& [count, alike] : byCount) {
    Family& whole = *std::ranges::max(alike, {}, &Family::calls);
    bool hasGrown = false;
    for (Family* part : alike) {
      auto both = part != &whole ? joined(whole.ranges.spans, part->ranges.spans) : std::nullopt;
      if (!both) continue;
      whole.ranges.spans = std::move(*both);
      *part = {};
      hasGrown = true;
    }
    if (hasGrown) whole.countCalls(callLanes);
  }
}

}  // namespace

std::vector<StepRanges> findStepRanges(const Trace& trace, const ThreadLives& lives, ThreadId thread) {
  std::vector<const Lane*> callLanes;
  std::size_t allCalls = 0;
  for (const ThreadLife& life : lives) {
    if (life.owner == thread && life.calls != nullptr) allCalls += callLanes.emplace_back(life.calls)->size();
  }
  std::map<std::string, Family> families;
  IdVector<DescriptorId, std::optional<Family*>> familyOf(trace.catalog.descriptors.size());
  const auto find = [&](DescriptorId id) -> Family* {
    const std::string stem = stemOf(trace.name(id).full);
    const bool isDeclared = hasTrait(stem, Trait::StepRange);
    const Descriptor& descriptor = trace.catalog.descriptors[id];
    if (descriptor.has(kUnfinished) || (descriptor.kind != EventKind::Range && !isDeclared)) return nullptr;
    families[stem].ranges.isDeclared = isDeclared;
    return &families[stem];
  };
  std::vector<TrackId> tracks = trace.tracksOf(TrackKind::Ranges);
  std::erase_if(tracks, [&](TrackId track) { return trace.key(track).thread != thread; });
  for (LaneMerge ranges(trace, tracks); !ranges.done(); ranges.advance()) {
    const Event& range = ranges.event();
    std::optional<Family*>& known = familyOf[range.descriptor];
    Family* const family = known ? *known : *(known = find(range.descriptor));
    if (family == nullptr || (!family->ranges.spans.empty() && range.start < family->ranges.spans.back().end)) continue;
    family->ranges.spans.push_back(range.span());
  }
  for (auto& [stem, family] : families) family.countCalls(callLanes);
  joinParts(families, callLanes);

  const auto shareOfCalls = [&](const Family& family) {
    return shareOf(static_cast<std::int64_t>(family.calls), static_cast<std::int64_t>(allCalls));
  };
  std::vector<Family> found;
  double mostHeld = 0;
  for (auto& [stem, family] : families) {
    const auto& spans = family.ranges.spans;
    if (!family.ranges.isDeclared && (std::ssize(spans) < kLeastSteps || shareOfCalls(family) < kLeastShareOfCalls))
      continue;
    mostHeld = std::max(mostHeld, shareOfCalls(family));
    if (!spans.empty()) found.push_back(std::move(family));
  }
  std::ranges::stable_sort(found, std::greater(), [&](const Family& family) {
    return std::tuple(family.ranges.isDeclared, shareOfCalls(family) >= mostHeld - kShareGrain,
                      family.ranges.spans.size());
  });
  std::vector<StepRanges> likeliest;
  likeliest.reserve(found.size());
  for (Family& family : found) likeliest.push_back(std::move(family.ranges));
  return likeliest;
}

}  // namespace kernlane
