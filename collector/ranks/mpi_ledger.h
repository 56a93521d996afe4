#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <vector>

#include "collector/wire/messages.h"
#include "model/records/exchange.h"

namespace kernlane::recorder {

/// Turns one process's handles into what all ranks agree on: communicators' identities, and each exchange's number.
/// It must see every call, also while nothing is being recorded.
class MpiLedger {
 public:
  void add(const wire::MpiCommunicator& communicator);
  /// Nothing where the part exchanges nothing yet, or any more.
  std::optional<Exchange> account(const wire::MpiPart& part);

 private:
  Exchange describe(const wire::MpiPart& part) const;
  Exchange begin(Exchange exchange, std::uint64_t request);
  std::optional<Exchange> end(const wire::MpiPart& part);
  void number(Exchange& exchange);

  absl::flat_hash_map<std::uint64_t, Exchange> communicators_;  ///< By handle, and the world's under 0 as well.
  absl::flat_hash_map<std::uint64_t, std::uint64_t> madeWithMembers_;
  absl::flat_hash_map<std::uint64_t, Exchange> prepared_;
  /// Requests that are complete from the start may all share one handle.
  absl::flat_hash_map<std::uint64_t, std::vector<Exchange>> pending_;
  absl::flat_hash_map<std::tuple<std::uint64_t, bool, std::int32_t, std::int32_t>, std::uint32_t> counts_;
  std::uint32_t requests_ = 0;
};

}  // namespace kernlane::recorder
