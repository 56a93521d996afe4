#pragma once

#include <span>

#include "collector/recorder/decoding/message_decoder.h"

namespace kernlane::recorder {

/// Turns one process's CUPTI records into events. No field that we read has moved between CUPTI 12.1 and 13.2,
/// so one decoder serves them all.
class RecordDecoder {
 public:
  /// `pid` is where kernel names are read from while the process lives.
  RecordDecoder(Recording& recording, ProcessId process, int pid, const PublishedNames& names);

  /// Whether a record that CUPTI has not handed over yet already has believable times.
  bool isSettled(std::uint32_t kind, std::span<const std::byte> record) const;

  /// Fetches a kernel's name out of the living process, in case it dies before handing the record over.
  void learnName(std::uint32_t kind, std::span<const std::byte> record);
  /// `finished` is false for a record that CUPTI was still working on.
  void decode(std::uint32_t kind, std::span<const std::byte> record, bool finished);

  /// The highest id and the latest end among the GPU work decoded so far.
  std::pair<std::uint32_t, Time> lastWork() const { return lastWork_; }
  /// Places the work that never got its times.
  void finish(Time end);
  void keepEntries(CatalogUse& use) const;

 private:
  struct Untimed {
    TrackId track{};
    DescriptorId descriptor{};
    std::uint32_t correlation = 0;
  };

  void decodeKernel(std::span<const std::byte> record, bool finished);
  template <class Record>
  void addWork(const Record& record, DescriptorId descriptor, bool finished);
  void decodeFacts(std::uint32_t kind, std::span<const std::byte> record);
  void decodeReadings(std::uint32_t kind, std::span<const std::byte> record);
  /// Nothing if it has no times, or they are out of order.
  template <class Record>
  std::optional<TimeRange> spanOf(const Record& work) const;
  bool isBelievable(TimeRange span) const;
  Time timeOf(std::uint64_t cuptiTime) const { return names_.clock.convertRecent(cuptiTime); }

  Recording& recording_;
  CatalogBuilder& catalog_;
  ProcessId process_;
  int pid_;
  const PublishedNames& names_;
  std::unordered_map<std::uint64_t, StringId> namesByAddress_;
  std::vector<Untimed> untimed_;
  std::map<TrackId, Event> lastTimedWork_;
  std::map<std::uint32_t, std::uint16_t> greenContexts_;                       ///< Their numbers of SMs.
  std::map<std::uint32_t, std::map<std::uint64_t, std::uint64_t>> poolSizes_;  ///< By device and address.
  std::pair<std::uint32_t, Time> lastWork_{0, kNoTime};
};

}  // namespace kernlane::recorder
