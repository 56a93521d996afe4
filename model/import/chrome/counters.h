#pragma once

#include "model/import/chrome/chrome_rows.h"
#include "model/import/unread.h"
#include "model/trace/trace_builder.h"

namespace kernlane {

/// Gathers counter events. Readings are whole numbers, so a series with any fraction is kept in thousandths.
class ChromeCounters {
 public:
  void read(const JsonRecord& record, Time time, ChromeRows& rows, Unread& unread);
  void writeTo(TraceBuilder& builder) const;

 private:
  struct Key {
    ProcessId process{};
    std::optional<std::int64_t> device;
    std::string name;
    auto operator<=>(const Key&) const = default;
  };

  std::map<Key, std::vector<Sample>> thousandths_;
};

}  // namespace kernlane
