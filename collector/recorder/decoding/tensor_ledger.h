#pragma once

#include <unordered_map>

#include "collector/recorder/trace/ring_reader.h"

namespace kernlane::recorder {

/// Follows a process's tensors on one device. The trace gets their total over time and, by the stack that made them,
/// those that were live at the peak and when memory last ran out.
class TensorLedger {
 public:
  TensorLedger(Recording& recording, DeviceId device, int pid) : recording_(recording), device_(device), pid_(pid) {}

  void add(const wire::TensorChange& change, ThreadId thread, Time time);
  void finish();
  void keepEntries(CatalogUse& use);

 private:
  using Maker = std::pair<ThreadId, std::uint64_t>;  ///< A thread and a site.
  struct Made {
    std::int64_t bytes = 0;
    Time latest = 0;
  };
  using ByMaker = std::map<Maker, Made>;
  struct Moment {
    Time time = kNoTime;
    wire::TensorChange change{};
    ByMaker live;
  };

  /// Of each millisecond, keeps the highest reading and the last.
  class Readings {
   public:
    void add(Sample reading, TensorLedger& ledger, std::string_view row);
    void flush(TensorLedger& ledger, std::string_view row);

   private:
    std::optional<Sample> highest_;
    Sample last_{0, -1};
    Time since_ = 0;
  };

  void settlePeak();
  void write(const Moment& moment, std::string_view name);

  Recording& recording_;
  DeviceId device_;
  int pid_;
  std::unordered_map<std::uint64_t, std::pair<Made*, std::int64_t>> byAddress_;
  ByMaker live_;
  Moment peak_;
  bool isAtPeak_ = false;  ///< What is live is copied only on the way down.
  Moment refusal_;
  Maker refused_;
  Readings allocated_;
  Readings reserved_;
};

}  // namespace kernlane::recorder
