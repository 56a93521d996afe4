#include "model/analysis/totals/ranks.h"

#include "model/analysis/totals/summary.h"
#include "model/records/frameworks.h"

namespace kernlane {
namespace {

Duration coveredBy(std::vector<TimeRange>& spans) {
  std::ranges::sort(spans, {}, &TimeRange::begin);
  Coverage covered;
  for (const TimeRange span : spans) covered.add(span);
  return covered.total();
}

struct Work {
  std::vector<TimeRange> compute;
  std::vector<TimeRange> communication;
  TimeRange span = TimeRange::none();
  bool isOnGpu = false;
};

}  // namespace

std::vector<RankTime> rankTimes(const Analysis& analysis) {
  const Trace& trace = analysis.trace();
  std::map<ProcessId, Work> processes;
  for (const TrackKind kind : {TrackKind::Stream, TrackKind::Ranges}) {
    forEachInScope(analysis, kind, [&](EventRef ref, const Event& event) {
      Work& work = processes[trace.key(ref.track).process];
      const std::string& name = trace.name(event.descriptor).full;
      work.isOnGpu |= kind == TrackKind::Stream;
      // With a GPU, NCCL's ranges only mark its launches; MPI's calls do the talking themselves.
      if (kind == TrackKind::Ranges && work.isOnGpu && !hasTrait(name, Trait::TalksItself)) return;
      const TimeRange span = event.span().clippedTo(analysis.window());
      (hasTrait(name, Trait::Communication) ? work.communication : work.compute).push_back(span);
      work.span.cover(span);
    });
  }
  std::vector<RankTime> ranks;
  for (auto& [id, work] : processes) {
    // A rank that marks nothing is at work whenever it is not talking.
    if (!work.isOnGpu && work.compute.empty()) work.compute = {work.span};
    const Duration compute = coveredBy(work.compute);
    const Duration communication = coveredBy(work.communication);
    work.compute.insert(work.compute.end(), work.communication.begin(), work.communication.end());
    const Duration busy = coveredBy(work.compute);
    // A range around an MPI call is not work done beside it.
    const Duration overlap = work.isOnGpu ? compute + communication - busy : 0;
    const Process& process = trace.catalog.processes[id];
    ranks.push_back({process.rank, process.pid, process.host, busy - communication, communication - overlap, overlap,
                     work.span.length() - busy});
  }
  return ranks;
}

void findStraggler(std::vector<RankTime>& ranks) {
  std::ranges::stable_sort(ranks, {}, [](const RankTime& rank) { return std::tie(rank.host, rank.rank, rank.pid); });
  if (ranks.size() < 2) return;
  // The last to arrive at a collective waits least in it. With no collectives, it is the one that works longest.
  const bool talks =
      std::ranges::all_of(ranks, [](const RankTime& rank) { return rank.communication + rank.overlap > 0; });
  const auto lateness = [talks](const RankTime& rank) {
    return talks ? -(rank.communication + rank.overlap) : rank.compute + rank.overlap;
  };
  RankTime& latest = *std::ranges::max_element(ranks, {}, lateness);
  std::vector<Duration> others;
  for (const RankTime& rank : ranks) {
    if (&rank != &latest) others.push_back(lateness(rank));
  }
  latest.isStraggler =
      lateness(latest) - medianOf(others) > (latest.compute + latest.communication + latest.overlap + latest.idle) / 20;
}

}  // namespace kernlane
