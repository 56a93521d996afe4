#pragma once

#include <deque>

#include "collector/ranks/mpi_ledger.h"
#include "collector/recorder/recording.h"
#include "collector/recorder/ring_reader.h"

namespace kernlane::recorder {

class WaitWriter;

/// Writes one process's calls to MPI, each with what it exchanges and its stack.
class MpiWriter {
 public:
  MpiWriter(Recording& recording, const WaitWriter& waits, ProcessId process)
      : recording_(recording), waits_(waits), process_(process) {}

  void add(const wire::MpiCommunicator& communicator);
  void add(const wire::MpiCall& call, const Received& received);
  /// Takes the calls that the process died in.
  void takeOpen(const wire::Ring& ring, Time end);
  /// Writes those that ended before then, whose stacks have been read if they ever will be.
  void settle(Time until);

 private:
  struct Held {
    TrackId track{};
    TimeRange span;
    Descriptor descriptor;
    Site site;
  };

  TrackId trackOf(std::uint32_t tid);
  void addPart(TrackId track, TimeRange span, const wire::MpiPart& part);
  Held hold(std::uint32_t tid, TimeRange span, std::string_view name, std::uint64_t site);
  void write(const Held& call);

  Recording& recording_;
  const WaitWriter& waits_;
  ProcessId process_;
  MpiLedger ledger_;
  absl::flat_hash_map<std::uint32_t, TrackId> tracks_;
  std::deque<Held> held_;
};

}  // namespace kernlane::recorder
