#pragma once

#include "model/format/trace_writer.h"

namespace kernlane::recorder {

/// The trace being written, which every traced process adds to.
class Recording {
 public:
  explicit Recording(TraceWriter::Output output) : writer(catalog, run, std::move(output)) {}

  void add(TrackId track, const Event& event) {
    const TrackKind kind = catalog.tracks[track].kind;
    if (kind != TrackKind::Joins && kind != TrackKind::Overhead) ++events;
    writer.add(track, event);
    recent.cover(event.span());
  }

  CatalogBuilder catalog;
  RunInfo run;
  TraceWriter writer;

  std::int64_t events = 0;  ///< Of the program's own: calls, GPU work and ranges.
  std::int64_t dropped = 0;
  TimeRange recent = TimeRange::none();  ///< Covers what has been added since it was last reset.
  bool cudaStarted = false;
  bool captureBegan = false;
  bool failed = false;  ///< Tracing could not be done, and a warning says why.
};

}  // namespace kernlane::recorder
