#pragma once

#include <unordered_map>

#include "model/trace/trace.h"
#include "model/trace/track_builder.h"

namespace kernlane {

/// The only writer of traces. Importers add events in any order; it sorts them, assigns lanes and counts faults.
class TraceBuilder {
 public:
  CatalogBuilder& catalog() { return catalog_; }

  /// What is added from here on comes from this file.
  void beginSource(std::string path, std::string format);
  RunInfo& run() { return sources_.back().run; }

  /// Counts an event that ends before it starts, or lies out of all range, and leaves it out.
  void add(TrackId track, const Event& event);
  void add(TrackId track, const Sample& sample);
  void add(const SyncRecord& record) { syncs_.push_back(record); }

  /// Moves all that a device timed, and says so in its file's warnings.
  void shiftDevice(DeviceId device, Duration offset, std::string warning);

  /// Costs little however many events there are, so it may be called while a file is still being read.
  TracePtr snapshot();

 private:
  struct PendingTrack {
    TrackBuilder events;
    std::vector<Sample> samples;
    std::size_t source = 0;
  };

  void growTracks();
  void nameNewDescriptors();

  CatalogBuilder catalog_;
  IdVector<TrackId, PendingTrack> tracks_;
  std::vector<SyncRecord> syncs_;
  std::vector<Source> sources_;
  std::vector<std::int64_t> impossibleTimes_;
  IdVector<NameId, Name> names_;
  IdVector<DescriptorId, NameId> nameIds_;
  std::unordered_map<std::string, NameId> namesByText_;
  std::map<std::pair<StringId, bool>, NameId> namesByString_;
};

}  // namespace kernlane
