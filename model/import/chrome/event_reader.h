#pragma once

#include "model/import/chrome/counters.h"
#include "model/import/chrome/dialects.h"
#include "model/records/cupti_codes.h"

namespace kernlane {

/// Reads Chrome's trace events, with the categories and arguments that PyTorch's Kineto gives them, old and new.
class EventReader {
 public:
  explicit EventReader(TraceBuilder& builder) : builder_(builder), catalog_(builder.catalog()) {}

  /// What stands beside the events under a top-level key.
  void readMetadata(std::string_view section, const JsonRecord& record);
  void readEvent(const JsonRecord& record);
  void finish();

  std::int64_t events() const { return events_; }
  Unread& unread() { return unread_; }

 private:
  void readSpan(const JsonRecord& record, const std::string& category);
  void readAsync(const JsonRecord& record, bool begins);
  void readTensorMemory(const JsonRecord& record);
  void readOverhead(const JsonRecord& record, Event event);
  void readCpuWork(const JsonRecord& record, const std::string& category, Event event);
  void readGpuWork(const JsonRecord& record, const std::string& category, Event event);
  void readWait(const JsonRecord& record);
  Time startOf(const JsonRecord& record) const;
  void add(TrackId track, const Event& event);
  void close(std::vector<cupti::PlacedEvent>& open, Time end);
  void placeEventsAtZero();
  void closeOpenEvents();

  TraceBuilder& builder_;
  CatalogBuilder& catalog_;
  ChromeRows rows_{catalog_};
  Unread unread_;
  Dialects dialects_{rows_, unread_};
  ChromeCounters counters_;
  std::map<std::string, std::vector<cupti::PlacedEvent>> open_;  ///< By thread or, if asynchronous, by id.
  std::vector<cupti::PlacedEvent> atZero_;
  std::int64_t events_ = 0;
  Time earliest_ = kTimeLimit;
  Time latest_ = -kTimeLimit;
  Time base_ = 0;
  Time lateBase_ = 0;
  bool hasPython_ = false;
};

}  // namespace kernlane
