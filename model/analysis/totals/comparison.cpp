#include "model/analysis/totals/comparison.h"

#include <cmath>
#include <numeric>

#include "model/analysis/totals/summary.h"
#include "model/records/units.h"

namespace kernlane {
namespace {

constexpr std::size_t kLeastSamples = 8;
constexpr double kLeastScore = 3.3;  // by chance, once in a thousand
/// What runs on the CPU or crosses the bus must also move this share of the run.
constexpr double kLeastShareOfRun = 0.02;

/// Runs differ in ways that the spread within one does not show: clocks, caches, what else the machine does.
double noiseBetweenRuns(EventKind kind) {
  return kind == EventKind::Kernel ? 0.05 : kind == EventKind::Range ? 0.25 : 0.5;
}

struct Samples {
  Name name;
  std::array<std::vector<Duration>, 2> sides;
};

using SamplesByName = std::map<std::pair<EventKind, std::string_view>, Samples>;

void gather(const Analysis& analysis, std::size_t side, SamplesByName& all) {
  const Trace& trace = analysis.trace();
  IdVector<DescriptorId, std::vector<Duration>*> lists;
  for (const DescriptorId id : trace.nameIds.ids()) {
    const Descriptor& descriptor = trace.catalog.descriptors[id];
    const bool isCompared = (descriptor.kind <= EventKind::Memset || descriptor.kind == EventKind::Range) &&
                            !descriptor.has(kUntimed) && !descriptor.has(kOwnName);
    Samples* samples =
        isCompared ? &all.try_emplace({descriptor.kind, trace.name(id).full}, trace.name(id)).first->second : nullptr;
    lists.push_back(isCompared ? &samples->sides[side] : nullptr);
  }
  for (const TrackKind kind : {TrackKind::Stream, TrackKind::Calls, TrackKind::Ranges}) {
    forEachInScope(analysis, kind, [&](EventRef, const Event& event) {
      if (lists[event.descriptor] != nullptr) lists[event.descriptor]->push_back(event.duration);
      if (trace.descriptor(event).kind != EventKind::Range || !trace.descriptor(event).has(kOwnName)) return;
      const std::string name(trace.wholeName(event));
      all.try_emplace({EventKind::Range, trace.wholeName(event)}, Name{name, name})
          .first->second.sides[side]
          .push_back(event.duration);
    });
  }
}

/// The Mann-Whitney statistic in standard deviations: positive when `after` tends to be longer. Both are sorted.
double rankScore(const std::vector<Duration>& before, const std::vector<Duration>& after) {
  double wins = 0;
  for (const Duration value : after) {
    const auto equal = std::ranges::equal_range(before, value);
    wins += static_cast<double>(equal.begin() - before.begin()) + static_cast<double>(equal.size()) / 2;
  }
  const double pairs = static_cast<double>(before.size()) * static_cast<double>(after.size());
  return (wins - pairs / 2) / std::sqrt(pairs * static_cast<double>(before.size() + after.size() + 1) / 12);
}

Judgement judge(const Difference& difference, const Samples& samples, Duration runLength) {
  const auto& [before, after] = samples.sides;
  const double noise = 1 + noiseBetweenRuns(difference.kind);
  const auto exceeds = [noise](auto larger, auto smaller) {
    return static_cast<double>(larger) > static_cast<double>(smaller) * noise;
  };
  const Duration moved = difference.after.total - difference.before.total;
  const bool isKernel = difference.kind == EventKind::Kernel;
  if (!isKernel && shareOf(std::abs(moved), runLength) < kLeastShareOfRun) return Judgement::Same;
  if (before.empty() || after.empty()) return before.empty() ? Judgement::Added : Judgement::Removed;
  if (exceeds(after.size(), before.size())) return Judgement::MoreOften;
  if (exceeds(before.size(), after.size())) return Judgement::LessOften;
  if (std::min(before.size(), after.size()) < kLeastSamples) return Judgement::TooFew;
  const double score = rankScore(before, after);
  const Duration shift = difference.after.median - difference.before.median;
  if (std::abs(shift) < kMicrosecond) return Judgement::Same;
  if (score > kLeastScore && moved > 0 && exceeds(difference.after.median, difference.before.median))
    return Judgement::Slower;
  if (score < -kLeastScore && moved < 0 && exceeds(difference.before.median, difference.after.median))
    return Judgement::Faster;
  return Judgement::Same;
}

Difference::Side sortAndDescribe(std::vector<Duration>& durations) {
  const Duration median = durations.empty() ? 0 : medianOf(durations);
  std::ranges::sort(durations);
  return {std::ssize(durations), std::reduce(durations.begin(), durations.end()), median};
}

}  // namespace

const char* verdictName(Judgement verdict) {
  return std::array{
      "same", "too few to tell", "slower", "faster", "more often", "less often", "added", "removed"}[indexOf(verdict)];
}

std::vector<Difference> compareRuns(const Analysis& before, const Analysis& after) {
  SamplesByName all;
  gather(before, 0, all);
  gather(after, 1, all);
  std::vector<Difference> differences;
  const Duration runLength = before.window().length();
  for (auto& [key, samples] : all) {
    Difference difference{key.first, samples.name, sortAndDescribe(samples.sides[0]),
                          sortAndDescribe(samples.sides[1])};
    if (difference.before.calls + difference.after.calls == 0) continue;
    difference.verdict = judge(difference, samples, runLength);
    difference.change = shareOf(difference.after.total - difference.before.total,
                                difference.before.calls > 0 ? difference.before.total : runLength);
    differences.push_back(std::move(difference));
  }
  std::ranges::stable_sort(differences, std::greater(), [](const Difference& row) {
    return std::pair(row.isReal(), std::abs(row.after.total - row.before.total));
  });
  return differences;
}

}  // namespace kernlane
