#include "collector/recorder/ranks/nccl_ledger.h"

namespace kernlane::recorder {

std::optional<Exchange> NcclLedger::account(std::string_view call, const wire::NcclFacts& facts) {
  Exchange& communicator = communicators_[facts.communicator];
  // ncclCommSplit gives the new communicator's name with its parent's size and rank.
  if (facts.ranks > 0 && call.ends_with("CommSplit")) {
    if (facts.communicator != 0) communicator = {.parentRanks = static_cast<std::uint32_t>(facts.ranks)};
  } else if (facts.ranks > 0) {
    communicator.parentRanks = 0;
    // Releases that do not name their communicators put them all under 0, where they may disagree.
    const bool agrees = facts.communicator != 0 || communicator.ranks == 0 || communicator.ranks == facts.ranks;
    communicator.ranks = agrees ? static_cast<std::uint32_t>(facts.ranks) : 0;
    communicator.ownRank = agrees ? static_cast<std::int32_t>(facts.ownRank) : Exchange::kUnknown;
  }
  Exchange exchange = communicator;
  exchange.kind = exchangeKindIn(call);
  if (exchange.kind == ExchangeKind::Other) return std::nullopt;
  exchange.communicator = facts.communicator;
  exchange.peer = static_cast<std::int32_t>(facts.peer);
  // For these NCCL gives the size of one rank's piece.
  exchange.bytes = facts.bytes * (exchange.isInPieces() && exchange.ranks > 0 ? exchange.ranks : 1);
  return exchange;
}

}  // namespace kernlane::recorder
