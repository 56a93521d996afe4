#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "collector/recorder/recording.h"
#include "collector/wire/protocol.h"

namespace kernlane::recorder {

/// What a process has said that CUPTI's records are needed to make sense of.
struct PublishedNames {
  std::unordered_map<std::uint64_t, StringId> kernels;
  std::map<std::pair<std::uint64_t, std::uint64_t>, StringId> calls;  ///< By callback domain and id.
  std::unordered_map<std::uint64_t, StringId> graphNodeRanges;        ///< The range in which each was captured.
};

/// Turns one process's messages into events: it pairs pushes with pops, and joins with the threads joined.
class MessageDecoder {
 public:
  MessageDecoder(Recording& recording, ProcessId process) : recording_(recording), process_(process) {}

  /// Decodes all that the ring holds, trusting none of it. Returns the number of bytes.
  std::size_t drain(wire::Ring& ring);
  /// Closes what the process left open.
  void finish(Time end);

  const PublishedNames& names() const { return names_; }
  /// Sets a thread's name, unless the program has named it through NVTX.
  void suggestName(ThreadId thread, std::string_view systemName);
  bool sawNvtx() const { return sawNvtx_; }
  /// The id of the latest call that a callback has reported.
  std::uint32_t lastWatchedCall() const { return lastWatchedCall_; }

 private:
  struct OpenEvent {
    TrackId track{};
    Time start = 0;
    Descriptor descriptor;
  };

  void decode(const wire::Message& message, std::string_view text);
  void decodeRange(const wire::Message& message, std::string_view name, std::string_view detail);
  void decodeThread(const wire::Message& message, std::string_view text);
  void close(const OpenEvent& event, Time end);

  Recording& recording_;
  ProcessId process_;
  PublishedNames names_;
  std::string scratch_;
  std::map<std::uint64_t, std::string> domains_;
  std::map<std::pair<std::uint32_t, std::uint64_t>, std::vector<OpenEvent>> pushed_;  ///< By tid and domain.
  std::map<std::uint64_t, OpenEvent> started_;
  std::map<std::uint32_t, std::pair<Time, std::uint64_t>> joining_;  ///< Since when, and which pthread_t.
  std::map<std::uint64_t, std::uint32_t> tidsByHandle_;
  std::set<ThreadId> namedByProgram_;
  std::int64_t strayEnds_ = 0;
  Time captureEnded_ = kNoTime;
  bool sawNvtx_ = false;
  std::uint32_t lastWatchedCall_ = 0;
};

}  // namespace kernlane::recorder
