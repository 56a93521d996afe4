#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string_view>
#include <vector>

#include "model/records/argument.h"
#include "model/records/catalog.h"
#include "model/records/edge.h"
#include "model/records/exchange.h"
#include "model/records/own_names.h"

namespace kernlane {

namespace format {
class Frame;
}

/// Gathers events and hands them on as frames. Every frame repeats the part of the catalog that it uses,
/// so that losing one frame loses no name in any other.
class TraceWriter {
 public:
  using Output = std::function<void(std::string_view bytes)>;

  /// Writes the file's header. Both references must outlive the writer, and may change as it runs.
  TraceWriter(const Catalog& catalog, const RunInfo& run, Output output);

  /// `name` is the whole name, and is needed only under kOwnName.
  void add(TrackId track, Event event, std::string_view name = {});
  void add(TrackId track, const Sample& sample);
  void add(TrackId track, const Argument& argument, std::string_view name = {});
  void add(TrackId track, const Exchange& exchange);
  void add(const SyncRecord& record);
  void add(const Edge& edge);

  struct OpenRange {
    TrackId track{};
    Event event;
    std::string_view name;
  };
  /// If set, each frame lists these, for a reader to use if no frame follows.
  std::function<std::vector<OpenRange>()> listOpenRanges;
  /// If set, frames are numbered, and any of them can be a file's first. It tells the time.
  std::function<Time()> clockForDiscarding;
  void redirect(Output output) { output_ = std::move(output); }

  bool hasPending() const { return pendingCount_ > 0; }
  /// Closes the frame, which leaves all that was added in the output. A reader sees the run as not yet complete.
  void flush();
  /// Closes the last frame, which describes every process, thread and device as they ended.
  void finish();

 private:
  std::uint32_t keepName(std::string_view name);
  void notePending();
  void addLeadIn(format::Frame& frame);
  void writeFrame(bool last);

  const Catalog& catalog_;
  const RunInfo& run_;
  Output output_;
  std::shared_ptr<format::Frame> lastFrame_;
  IdVector<TrackId, std::vector<Event>> events_;
  std::vector<TrackId> tracksWithEvents_;
  std::map<TrackId, std::vector<Sample>> samples_;
  std::map<ProcessId, std::vector<SyncRecord>> syncs_;
  std::map<TrackId, std::vector<std::pair<Argument, std::uint32_t>>> arguments_;
  std::map<TrackId, std::vector<Exchange>> exchanges_;
  OwnNames ownNames_;
  std::vector<Edge> edges_;
  std::size_t pendingCount_ = 0;
  std::uint32_t framesNumbered_ = 0;
  Time lastClosedAt_ = kNoTime;
  std::map<TrackId, std::int64_t> bytesInUse_;  ///< As of then.
};

}  // namespace kernlane
