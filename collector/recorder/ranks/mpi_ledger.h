#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <deque>
#include <optional>
#include <vector>

#include "collector/shared/wire/messages.h"
#include "model/records/exchange.h"

namespace kernlane::recorder {

/// Turns one process's handles into what all ranks agree on: communicators' identities, and each exchange's number.
/// It must see every call, also while nothing is being recorded.
class MpiLedger {
 public:
  void add(const wire::MpiCommunicator& communicator);
  /// Nothing where the part exchanges nothing yet, or any more.
  std::optional<Exchange> account(const wire::MpiPart& part);
  /// Whether this ends a request of two parts, and so must be accounted twice.
  bool endsTwo(const wire::MpiPart& part) const;
  /// What `account` would make of a call that has not returned. It changes nothing.
  std::optional<Exchange> preview(const wire::MpiPart& part) const;

 private:
  /// A communicator, whether it is received on, a peer and a tag.
  using Channel = std::tuple<std::uint64_t, bool, std::int32_t, std::int32_t>;
  struct Posted {
    std::uint64_t handle;
    std::uint32_t request;
  };

  static Channel channelOf(const Exchange& exchange);
  Exchange describe(const wire::MpiPart& part) const;
  Exchange begin(Exchange exchange, std::uint64_t request);
  std::optional<Exchange> end(wire::MpiPart part);
  void number(Exchange& exchange);
  void numberPostedBefore(const Exchange& receive);
  void unpost(const Exchange& receive);

  absl::flat_hash_map<std::uint64_t, Exchange> communicators_;  ///< By handle, and the world's under 0 as well.
  absl::flat_hash_map<std::uint64_t, std::uint64_t> madeWithMembers_;
  absl::flat_hash_map<std::uint64_t, Exchange> prepared_;
  /// Requests that are complete from the start may all share one handle.
  absl::flat_hash_map<std::uint64_t, std::vector<Exchange>> pending_;
  /// The pending receives that name their sender and tag and have no number yet, oldest first.
  absl::flat_hash_map<Channel, std::deque<Posted>> posted_;
  absl::flat_hash_map<Channel, std::uint32_t> counts_;
  absl::flat_hash_set<std::uint32_t> secondParts_;  ///< The pending requests that share a handle with the one before.
  std::uint32_t requests_ = 0;
};

}  // namespace kernlane::recorder
