#pragma once

#include <fstream>
#include <map>

#include "model/format/frames.h"
#include "model/import/importer.h"

namespace kernlane {

namespace format {
class Batch;
class Frame;
class SyncBatch;
}  // namespace format

/// Reads a .klane file, which may still be growing.
class KlaneReader {
 public:
  explicit KlaneReader(Import import);

  /// Reads the whole frames that have appeared since the last call, and says whether there were any.
  bool readAvailable();
  /// Adds the warnings about what was cut off, damaged or unknown.
  void finish();

 private:
  void read(const format::Frame& frame);
  void read(const format::Batch& batch, StringId name, const std::vector<std::optional<DescriptorId>>& shapes);
  void read(const format::SyncBatch& batch);
  std::optional<format::PackedFrame> nextWantedFrame(std::int64_t fileSize);
  void markDamageBefore(TimeRange frame);
  ProcessId process(std::uint32_t serial);

  Import import_;
  std::ifstream file_;
  format::FrameScanner scanner_;
  std::map<std::uint32_t, ProcessId> processes_;
  std::int64_t unknownRecords_ = 0;
  std::uint64_t unreadableBytes_ = 0;
  std::uint64_t damageMarked_ = 0;
  Time readUpTo_ = kNoTime;
};

}  // namespace kernlane
