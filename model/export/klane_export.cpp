#include "model/export/export_trace.h"
#include "model/format/trace_writer.h"

namespace kernlane {
namespace {

RunInfo mergedRun(const Trace& trace) {
  RunInfo run = trace.sources.front().run;
  run.measurements = trace.measurements();
  run.kernelCodes.clear();
  for (const Source& source : trace.sources) {
    for (const Loss& loss : source.run.losses) run.markLoss(loss.span, loss.what);
    run.sourceFiles.insert(source.run.sourceFiles.begin(), source.run.sourceFiles.end());
    run.properties.insert(source.run.properties.begin(), source.run.properties.end());
    run.complete &= source.run.complete;
    for (const std::string& warning : source.run.warnings) run.warn(warning);
    if (source.format != "klane") run.properties["Imported from"] = source.format;
  }
  return run;
}

}  // namespace

void writeKlane(const Analysis& analysis, const std::filesystem::path& path) {
  const Trace& trace = analysis.trace();
  const TimeRange range = analysis.scope().range;
  RunInfo run = mergedRun(trace);
  std::ofstream file = createFile(path);
  TraceWriter writer(trace.catalog, run, [&](std::string_view bytes) {
    analysis.stopIfAsked();
    file << bytes;
  });
  for (const TrackId track : trace.tracks.ids()) {
    trace.forEach(track, range, [&](EventRef ref, const Event& event) {
      writer.add(track, event, trace.wholeName(event));
      for (const Exchange& exchange : trace.exchangesOf(ref)) writer.add(track, exchange);
      if (trace.tracks[track].arguments.empty()) return;
      for (const Argument& argument : trace.argumentsOf(ref)) writer.add(track, argument, trace.wholeName(event));
    });
    // What was allocated before the range is still in use within it.
    const Time from = trace.key(track).kind == TrackKind::Allocations ? -kTimeLimit : range.begin;
    for (const Sample& sample : trace.tracks[track].readingsIn({from, range.end})) writer.add(track, sample);
    trace.tracks[track].edges.forEachIn(range.begin, range.end - 1,
                                        [&](std::size_t, const Edge& edge) { writer.add(edge); });
  }
  for (const auto& records : trace.syncs) records.forEach([&](const SyncRecord& record) { writer.add(record); });
  // Each frame repeats the run, and these are large.
  for (const Source& source : trace.sources)
    std::ranges::copy(source.run.kernelCodes, std::back_inserter(run.kernelCodes));
  writer.finish();
  file.close();
}

}  // namespace kernlane
