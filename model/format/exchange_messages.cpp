#include "model/format/exchange_messages.h"

#include <algorithm>
#include <utility>

#include "model/format/messages.h"

namespace kernlane::format {

void encode(std::span<const Exchange> exchanges, ExchangeBatch& batch) {
  Time previous = 0;
  for (const Exchange& exchange : exchanges) {
    batch.add_start_deltas(exchange.start - std::exchange(previous, exchange.start));
    batch.add_kinds(static_cast<ExchangeBatch::Kind>(exchange.kind));
    batch.add_stages(static_cast<ExchangeBatch::Stage>(exchange.stage));
    batch.add_communicators(exchange.communicator);
    batch.add_bytes(exchange.bytes);
    batch.add_requests(exchange.request);
    batch.add_numbers(exchange.number);
    batch.add_ranks(exchange.ranks);
    batch.add_own_ranks(exchange.ownRank);
    batch.add_peers(exchange.peer);
    batch.add_tags(exchange.tag);
  }
  if (std::ranges::none_of(exchanges, &Exchange::parentRanks)) return;
  for (const Exchange& exchange : exchanges) batch.add_parent_ranks(exchange.parentRanks);
}

std::vector<std::optional<Exchange>> decode(const ExchangeBatch& batch) {
  std::vector<std::optional<Exchange>> exchanges(batch.start_deltas_size());
  const int whole =
      std::min({batch.start_deltas_size(), batch.kinds_size(), batch.stages_size(), batch.communicators_size(),
                batch.bytes_size(), batch.requests_size(), batch.numbers_size(), batch.ranks_size(),
                batch.own_ranks_size(), batch.peers_size(), batch.tags_size()});
  std::uint64_t start = 0;
  for (int i = 0; i < whole; ++i) {
    start += static_cast<std::uint64_t>(batch.start_deltas(i));
    const auto kind = known<ExchangeKind>(batch.kinds(i));
    const auto stage = known<ExchangeStage>(batch.stages(i));
    if (!kind || !stage) continue;
    exchanges[i] = {.start = static_cast<Time>(start),
                    .communicator = batch.communicators(i),
                    .bytes = batch.bytes(i),
                    .request = batch.requests(i),
                    .number = batch.numbers(i),
                    .ranks = batch.ranks(i),
                    .parentRanks = i < batch.parent_ranks_size() ? batch.parent_ranks(i) : 0,
                    .ownRank = batch.own_ranks(i),
                    .peer = batch.peers(i),
                    .tag = batch.tags(i),
                    .kind = *kind,
                    .stage = *stage};
  }
  return exchanges;
}

}  // namespace kernlane::format
