#include "model/analysis/totals/distribution.h"

#include "model/analysis/totals/summary.h"
#include "model/records/units.h"
#include "model/trace/correlation.h"

namespace kernlane {

Distributions::Distributions(const Analysis& analysis) {
  struct Samples {
    std::vector<Duration> durations;
    std::vector<Duration> latencies;
    std::optional<Placed> longest;
  };
  const Trace& trace = analysis.trace();
  IdVector<NameId, Samples> all(trace.names.size());
  forEachOperation(trace, analysis.scope().range, [&](const Operation& operation) {
    if (!analysis.scope().includes(operation.thread) || trace.descriptor(operation).has(kUntimed)) return;
    Samples& samples = all[trace.nameIds[operation.descriptor]];
    samples.durations.push_back(operation.duration);
    if (operation.call) samples.latencies.push_back(operation.start - trace.event(*operation.call).start);
    if (!samples.longest || operation.duration > samples.longest->duration) samples.longest = operation;
  });
  for (const NameId name : all.ids()) {
    auto& [durations, latencies, longest] = all[name];
    if (!longest) continue;
    Distribution& spread = byName[name] = {.kind = trace.catalog.descriptors[longest->descriptor].kind,
                                           .median = medianOf(durations),
                                           .longest = longest->ref};
    for (const Duration duration : durations) spread.tally.add(duration);
    for (const Duration duration : durations) {
      const double place = shareOf(duration - spread.tally.shortest, spread.tally.longest - spread.tally.shortest);
      ++spread.histogram[std::min(static_cast<std::size_t>(place * Distribution::kBins), Distribution::kBins - 1)];
    }
    const auto high = durations.begin() + std::ssize(durations) * 95 / 100;
    std::ranges::nth_element(durations, high);
    spread.p95 = *high;
    if (latencies.empty()) continue;
    spread.medianLatency = medianOf(latencies);
    spread.longestLatency = std::ranges::max(latencies);
  }
}

}  // namespace kernlane
