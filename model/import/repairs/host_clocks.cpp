#include <fmt/format.h>

#include "model/import/repairs/repairs.h"
#include "model/records/frameworks.h"
#include "model/records/units.h"

namespace kernlane {
namespace {

/// Enough collectives for a steady median, in a stretch short enough that a clock hardly wanders.
constexpr std::size_t kLeastInPiece = 16;
constexpr Duration kShortestPiece = kSecond;

/// When each collective ended, by name.
using Collectives = std::map<NameId, std::vector<Time>>;

/// NCCL's ranges end at the launch, and tell nothing.
bool endsTogether(const Descriptor& descriptor, std::string_view name) {
  const bool talks = descriptor.kind == EventKind::Kernel
                         ? hasTrait(name, Trait::Communication)
                         : descriptor.kind == EventKind::Range && name.starts_with("MPI_");
  return talks && hasTrait(name, Trait::EndsTogether);
}

std::map<ProcessId, Collectives> findCollectives(const Trace& trace) {
  IdVector<DescriptorId, char> wanted;
  for (const DescriptorId id : trace.nameIds.ids())
    wanted.push_back(endsTogether(trace.catalog.descriptors[id], trace.name(id).full));
  std::map<ProcessId, Collectives> found;
  if (std::ranges::count(wanted, 1) == 0) return found;
  for (const TrackId track : trace.tracks.ids()) {
    trace.forEach(track, TimeRange::all(), [&](EventRef, const Event& event) {
      if (wanted[event.descriptor] != 0)
        found[trace.key(track).process][trace.nameIds[event.descriptor]].push_back(event.end());
    });
  }
  for (auto& [process, collectives] : found) {
    for (auto& [name, ends] : collectives) std::ranges::sort(ends);
  }
  return found;
}

/// For each collective that both had, a sample at its own end of how far the reference's was ahead.
std::vector<Sample> differences(const Collectives& reference, const Collectives& own) {
  std::vector<Sample> samples;
  for (const auto& [name, ends] : own) {
    if (!reference.contains(name) || reference.at(name).size() != ends.size()) continue;
    for (std::size_t i = 0; i < ends.size(); ++i) samples.push_back({ends[i], reference.at(name)[i] - ends[i]});
  }
  std::ranges::sort(samples, {}, &Sample::time);
  return samples;
}

std::vector<Sample> mediansByPiece(std::span<const Sample> samples) {
  std::vector<Sample> knots;
  while (!samples.empty()) {
    std::size_t count = 1;
    while (count < samples.size() && (count < kLeastInPiece || samples[count].time - samples[0].time < kShortestPiece ||
                                      samples.size() - count < kLeastInPiece))
      ++count;
    std::vector<Duration> offsets(count);
    std::ranges::transform(samples.first(count), offsets.begin(), &Sample::value);
    knots.push_back({samples[count / 2].time, medianOf(offsets)});
    samples = samples.subspan(count);
  }
  return knots;
}

Duration offsetAt(const std::vector<Sample>& knots, Time time) {
  const auto after = std::ranges::upper_bound(knots, time, {}, &Sample::time);
  if (after == knots.begin() || after == knots.end())
    return (after == knots.begin() ? knots.front() : knots.back()).value;
  return after[-1].value + std::llround(static_cast<double>(after->value - after[-1].value) *
                                        shareOf(time - after[-1].time, after->time - after[-1].time));
}

}  // namespace

bool alignHostClocks(TraceBuilder& builder, const Trace& trace) {
  if (trace.sources.size() < 2) return false;
  const std::map<ProcessId, Collectives> all = findCollectives(trace);
  bool moved = false;
  for (const auto& [process, collectives] : std::views::drop(all, 1)) {
    const auto& [first, reference] = *all.begin();
    const std::string& host = trace.catalog.processes[process].host;
    const std::vector<Sample> samples = differences(reference, collectives);
    if ((!host.empty() && host == trace.catalog.processes[first].host) || samples.size() < 3) continue;
    const std::vector<Sample> knots = mediansByPiece(samples);
    std::vector<Duration> errors(samples.size());
    std::ranges::transform(samples, errors.begin(),
                           [&](Sample sample) { return std::abs(sample.value - offsetAt(knots, sample.time)); });
    builder.shiftProcess(process, [&](Time time) { return offsetAt(knots, time); });
    builder.warnAbout(process,
                      fmt::format("{} was moved by {} to line up {} with {}. The median error that remains is {}.",
                                  trace.processLabel(process), formatDuration(knots[knots.size() / 2].value),
                                  countOf(std::ssize(samples), "collective"), trace.processLabel(first),
                                  formatDuration(medianOf(errors))));
    moved = true;
  }
  return moved;
}

}  // namespace kernlane
