#pragma once

#include <deque>
#include <future>
#include <map>
#include <optional>

#include "collector/recorder/trace/trace_file.h"
#include "model/records/time.h"

namespace kernlane::recorder {

/// Lays a recording's frames in its file: end to end or, to keep only the latest, over those that have grown old. At
/// every instant the file is a trace, so nothing needs saving when the recorder is killed.
class FrameStore {
 public:
  /// Throws an Error if the file cannot be written in place, and must be.
  FrameStore(TraceFile& file, std::optional<Duration> keepLast);

  const std::filesystem::path& path() const { return file_.path(); }
  /// The file's header, and then a frame at a time.
  void write(std::string_view bytes);
  /// Frames age only while something is being recorded, so that a pause costs none of them.
  void letTimePass(Duration time) { clock_ += time; }

  /// Has the next frame lie at the file's end, so that a file that is cut anywhere lacks its last frame, and says so.
  void expectLastFrame() { holes_.clear(); }

  /// Copies the frames, and then `tail`, on another thread. One copy at a time.
  void startCopy(std::unique_ptr<TraceFile> copy, std::string tail);
  bool isCopying() const { return copying_.valid(); }
  /// Once the copy is done: why it failed, or an empty text.
  std::optional<std::string> finishCopy(bool waits);

 private:
  struct Place {
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
    Duration writtenAt = 0;
  };

  std::uint64_t takeRoom(std::uint64_t size);
  void discard(Place place);

  TraceFile& file_;
  std::optional<Duration> keepLast_;
  Duration clock_ = 0;
  std::uint64_t size_ = 0;
  std::deque<Place> frames_;
  std::map<std::uint64_t, std::uint64_t> holes_;  ///< Their sizes, by offset.
  std::future<std::string> copying_;
};

}  // namespace kernlane::recorder
