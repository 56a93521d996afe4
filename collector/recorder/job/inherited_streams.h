#pragma once

#include <functional>
#include <string>
#include <vector>

#include "collector/recorder/system/posix.h"

namespace kernlane::recorder {

/// The pipes and sockets that the program has inherited through us. Their other ends must see them close when the job
/// closes them, so we let go of ours then. We keep a stderr of its own, since our warnings go there.
class InheritedStreams {
 public:
  InheritedStreams();
  InheritedStreams(const InheritedStreams&) = delete;
  ~InheritedStreams() { takeBack(); }

  /// Call it now and then while the program runs. `listJob` gives all of the job's processes.
  void releaseClosed(int programPid, const std::function<std::vector<int>()>& listJob);
  /// Opens again the pipes that somebody still reads, for what we have left to print.
  void takeBack();

 private:
  struct Stream {
    int descriptor = -1;
    std::string target;          ///< Such as "pipe:[123]".
    std::pair<int, int> holder;  ///< The process that had it at the last look, and its descriptor there.
    bool wasUnheld = false;
    bool isReleased = false;
    FileDescriptor handle{-1};  ///< Names a released pipe without holding it open.
  };

  static bool findHolder(Stream& stream, const std::vector<int>& job);
  static void release(Stream& stream);

  std::vector<Stream> streams_;
};

}  // namespace kernlane::recorder
