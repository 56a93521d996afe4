#pragma once

#include <deque>

#include "collector/recorder/ranks/mpi_ledger.h"
#include "collector/recorder/trace/recording.h"
#include "collector/recorder/trace/ring_reader.h"

namespace kernlane::recorder {

class WaitWriter;

/// Writes one process's calls to MPI, each with what it exchanges and its stack.
class MpiWriter {
 public:
  MpiWriter(Recording& recording, const WaitWriter& waits, ProcessId process)
      : recording_(recording), waits_(waits), process_(process) {}

  void add(const wire::MpiCommunicator& communicator);
  void add(const wire::MpiCall& call, const Received& received);
  /// Writes the calls that are under way. It changes nothing.
  void addUnfinished(const wire::Ring& ring, Unfinished which);
  /// Writes the calls that are being held back, and goes on holding them.
  void addHeld(Unfinished which);
  void keepEntries(CatalogUse& use);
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
  void addExchange(TrackId track, TimeRange span, std::optional<Exchange> exchange);
  Held hold(std::uint32_t tid, TimeRange span, std::string_view name, std::uint64_t site);
  void write(const Held& call);

  Recording& recording_;
  const WaitWriter& waits_;
  ProcessId process_;
  MpiLedger ledger_;
  absl::flat_hash_map<ThreadId, TrackId> tracks_;
  std::deque<Held> held_;
};

}  // namespace kernlane::recorder
