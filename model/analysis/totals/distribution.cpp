#include "model/analysis/totals/distribution.h"

#include "model/analysis/totals/duration_counts.h"
#include "model/analysis/totals/summary.h"
#include "model/records/units.h"
#include "model/trace/correlation.h"

namespace kernlane {

Distributions::Distributions(const Analysis& analysis) {
  struct Samples {
    Tally tally;
    DurationCounts durations;
    DurationCounts latencies{DurationCounts::Of::Overlapping};
    std::optional<Duration> longestLatency;
    std::optional<Placed> longest;
  };
  const Trace& trace = analysis.trace();
  IdVector<NameId, Samples> all(trace.names.size());
  forEachOperation(trace, analysis.scope().range, [&](const Operation& operation) {
    analysis.stopIfAsked();
    if (!analysis.scope().includes(operation.thread) || trace.descriptor(operation).has(kUntimed)) return;
    Samples& samples = all[trace.nameIds[operation.descriptor]];
    samples.tally.add(operation.duration);
    samples.durations.add(operation.duration);
    if (!samples.longest || operation.duration > samples.longest->duration) samples.longest = operation;
    if (!operation.call) return;
    const Duration latency = operation.start - trace.event(*operation.call).start;
    samples.latencies.add(latency);
    samples.longestLatency = std::max(latency, samples.longestLatency.value_or(latency));
  });
  for (const NameId name : all.ids()) {
    auto& [tally, counts, latencies, longestLatency, longest] = all[name];
    if (!longest) continue;
    const DurationCounts::Sorted durations = counts.take();
    Distribution& spread = byName[name] = {.kind = trace.catalog.descriptors[longest->descriptor].kind,
                                           .tally = tally,
                                           .median = durations.median(),
                                           .p95 = durations.nth(tally.count * 95 / 100),
                                           .longestLatency = longestLatency,
                                           .longest = longest->ref};
    for (const auto& [duration, times] : durations) {
      const double place = shareOf(duration - tally.shortest, tally.longest - tally.shortest);
      spread.histogram[std::min(static_cast<std::size_t>(place * Distribution::kBins), Distribution::kBins - 1)] +=
          times;
    }
    if (longestLatency) spread.medianLatency = latencies.take().median();
  }
}

}  // namespace kernlane
