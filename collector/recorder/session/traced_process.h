#pragma once

#include "collector/recorder/decoding/buffer_reader.h"
#include "collector/recorder/job/listener.h"

namespace kernlane::recorder {

/// One program image that has connected: its segments, and the sampling of its threads' names and CPU time.
class TracedProcess {
 public:
  /// It cannot have begun before `earliestStart`: the launch, or the end of the image that it replaced.
  TracedProcess(Recording& recording, CpuSampler& sampler, WaitWriter& waits, const Arrival& first, Time earliestStart);

  int pid() const { return pid_; }
  std::uint64_t image() const { return image_; }
  bool usesCuda() const { return buffers_.has_value(); }

  void attach(Arrival arrival);
  /// Returns whether so much had piled up that it should be called again at once.
  bool poll(Time now);
  void requestFlush();
  /// Writes what is under way. It changes nothing that the process shares with us.
  void addUnfinished(Unfinished which);
  void keepEntries(CatalogUse& use);
  /// Takes all that is left.
  void finish(Time end);

 private:
  struct SampledThread {
    ThreadId id{};
    Sample last{kNoTime, -1};
    bool lastIsWritten = true;
  };

  std::size_t takeWhatIsReady(bool isGone);
  void checkForAnotherProfiler(Time end);
  void findThreads();
  void sampleCpuTime(Time now);

  Recording& recording_;
  WaitWriter& waits_;
  int pid_;
  std::uint64_t image_;
  ProcessId id_;
  MessageDecoder messages_;
  std::vector<Mapping<wire::Ring>> rings_;
  std::optional<BufferReader> buffers_;
  std::map<int, SampledThread> threads_;
  Time nextSample_ = 0;
  Time nextThreadSearch_ = 0;
};

}  // namespace kernlane::recorder
