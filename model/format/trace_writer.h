#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string_view>
#include <vector>

#include "model/records/argument.h"
#include "model/records/catalog_use.h"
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
  TraceWriter(const TraceWriter&) = delete;

  /// `name` is the whole name, and is needed only under kOwnName.
  void add(TrackId track, Event event, std::string_view name = {});
  void add(TrackId track, const Sample& sample);
  void add(TrackId track, const Argument& argument, std::string_view name = {});
  void add(TrackId track, const Exchange& exchange);
  void add(const SyncRecord& record);
  void add(const Edge& edge);

  /// Has the next frame describe it, whether or not it has events there.
  void mention(ThreadId thread) { added_->threads.insert(thread); }
  void mention(ProcessId process) { added_->processes.insert(process); }
  void mention(DeviceId device) { added_->devices.insert(device); }
  /// Set by an owner that mentions each of those as it ends, and whose catalog has released entries. Otherwise the last
  /// frame describes them all.
  bool mentionsForItself = false;

  /// If set, it is called for each frame, and adds what is under way. A reader uses that only if no frame follows. The
  /// writer then leaves closing frames to its owner, who knows when nothing is half done.
  std::function<void()> addUnfinished;
  /// If set, frames are numbered, and any of them can be a file's first. It tells the time.
  std::function<Time()> clockForDiscarding;
  bool hasPending() const { return pending_.count > 0; }
  bool isFull() const;

  /// Closes the frame, which leaves all that was added in the output. A reader sees the run as not yet complete.
  void flush();
  /// Closes the last frame.
  void finish();
  /// Call it straight after `flush`. It returns a frame that would end the file here, with `run` and with what
  /// `addTheRest` adds. The output does not get it.
  std::string endingFrame(const RunInfo& run, const std::function<void()>& addTheRest);

  /// Call it straight after `flush`.
  void keepEntries(CatalogUse& use);

  /// The records of one frame.
  struct Records {
    IdVector<TrackId, std::vector<Event>> events;
    std::vector<TrackId> tracksWithEvents;
    std::map<TrackId, std::vector<Sample>> samples;
    std::map<ProcessId, std::vector<SyncRecord>> syncs;
    std::map<TrackId, std::vector<std::pair<Argument, std::uint32_t>>> arguments;
    std::map<TrackId, std::vector<Exchange>> exchanges;
    OwnNames ownNames;
    std::vector<Edge> edges;
    std::set<ThreadId> threads;
    std::set<ProcessId> processes;
    std::set<DeviceId> devices;
    std::size_t count = 0;  ///< What is large counts as several.
  };

 private:
  std::uint32_t keepName(std::string_view name);
  void countRecord();
  void mentionEverything();
  void encodeUnfinished(const std::function<void()>& add, format::Frame& frame);
  void addLeadIn(format::Frame& frame);
  void writeFrame(bool last);

  const Catalog& catalog_;
  const RunInfo& run_;
  Output output_;
  std::shared_ptr<format::Frame> lastFrame_;
  Records pending_;
  Records unfinished_;
  Records* added_ = &pending_;  ///< Where `add` puts a record.
  std::uint32_t framesNumbered_ = 0;
  Time lastClosedAt_ = kNoTime;
  std::map<TrackId, std::int64_t> bytesInUse_;  ///< As of then.
};

}  // namespace kernlane
