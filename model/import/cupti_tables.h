#pragma once

#include <functional>
#include <unordered_map>

#include "model/import/sqlite_file.h"
#include "model/trace/trace_builder.h"

namespace kernlane {

/// Reads the tables that nvprof's and Nsight Systems' databases have in common.
class CuptiTables {
 public:
  /// The two differ in how they name a process, and in how they number memory kinds and count time.
  struct Dialect {
    std::function<ProcessId(Cell globalPid)> process;
    std::int64_t firstMemoryKind = 1;
    Time origin = 0;
  };

  CuptiTables(SqliteFile& file, TraceBuilder& builder, const char* stringTable, Dialect dialect);

  static std::string table(std::string_view kind) { return "CUPTI_ACTIVITY_KIND_" + std::string(kind); }

  /// Empty for an id that the file does not have.
  const std::string& text(Cell id) const;
  StringId string(Cell id) { return catalog_.intern(text(id)); }
  Time time(Cell time) const { return isValidTime(*time) ? *time + dialect_.origin : kTimeLimit; }
  /// One that was never timed gets a negative duration, for the builder to count.
  Event event(Cell start, Cell end, DescriptorId descriptor, std::uint32_t correlation = 0) const;

  void addCall(ThreadId thread, const Event& call);
  /// A range that never ended lasted at least until then.
  Time endOfCalls() const { return endOfCalls_; }

  void readGpuWork();
  void readSynchronisation();
  /// `identify` is given the two named columns, and returns the devices that the row describes.
  void readDevices(const std::string& from, const char* key, const char* otherKey,
                   const std::function<std::vector<DeviceId>(Cell, Cell)>& identify, bool nameIsId);

 private:
  TrackId stream(Cell process, Cell device, Cell context, Cell stream);
  MemoryKind memory(Cell kind) const;
  void readKernels(const std::string& from);
  void readCopies(const std::string& from);

  SqliteFile& file_;
  TraceBuilder& builder_;
  CatalogBuilder& catalog_;
  Dialect dialect_;
  std::unordered_map<std::int64_t, std::string> strings_;
  Time endOfCalls_ = kNoTime;
};

}  // namespace kernlane
