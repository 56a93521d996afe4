#include "collector/recorder/ranks/mpi_ledger.h"

#include <algorithm>

#include "collector/shared/wire/protocol.h"
#include "model/records/one_of.h"

namespace kernlane::recorder {
namespace {

using Act = wire::MpiPart::Act;
using News = wire::MpiCommunicator::News;

/// A program may use a new tag for every message. Past this many channels, new ones are left for a reader to number.
constexpr std::size_t kMaxChannels = 500'000;
/// More requests under one handle were completed by a call that we do not see.
constexpr std::size_t kMaxUnderOneHandle = 4096;

}  // namespace

void MpiLedger::add(const wire::MpiCommunicator& communicator) {
  if (communicator.news == News::IsFreed) {
    communicators_.erase(communicator.handle);
    return;
  }
  if (communicator.news == News::IsUsed && communicators_.contains(communicator.handle)) return;
  // Its members make their communicators in the same order, but may first use them in any.
  const std::uint64_t serial = communicator.news == News::IsUsed ? 0 : ++madeWithMembers_[communicator.members];
  const Exchange known{.communicator = wire::mix(communicator.members, serial) | 1,
                       .ranks = static_cast<std::uint32_t>(communicator.ranks),
                       .ownRank = communicator.ownRank};
  communicators_[communicator.handle] = known;
  if (communicator.news == News::IsWorld) communicators_[0] = known;
}

Exchange MpiLedger::describe(const wire::MpiPart& part) const {
  const auto known = communicators_.find(part.communicator);
  Exchange exchange = known != communicators_.end() ? known->second : Exchange();
  exchange.kind = static_cast<ExchangeKind>(std::min(part.kind, static_cast<std::uint8_t>(ExchangeKind::Last)));
  exchange.bytes = part.bytes;
  exchange.peer = std::max(part.peer, Exchange::kUnknown);
  exchange.tag = std::max(part.tag, Exchange::kUnknown);
  return exchange;
}

MpiLedger::Channel MpiLedger::channelOf(const Exchange& exchange) {
  return {exchange.communicator, exchange.kind == ExchangeKind::Receive,
          exchange.isMessage() ? exchange.peer : Exchange::kUnknown, exchange.tag};
}

void MpiLedger::number(Exchange& exchange) {
  const Channel channel = channelOf(exchange);
  if (exchange.isMessage() && counts_.size() >= kMaxChannels && !counts_.contains(channel)) return;
  exchange.number = exchange.stage == ExchangeStage::Peeks ? counts_[channel] + 1 : ++counts_[channel];
}

/// Messages go to receives in the order in which those were posted, whichever the program waits for first.
void MpiLedger::numberPostedBefore(const Exchange& receive) {
  const auto found = posted_.find(channelOf(receive));
  if (found == posted_.end()) return;
  std::deque<Posted>& posted = found->second;
  const std::uint32_t own = receive.stage == ExchangeStage::Ends ? receive.request : requests_ + 1;
  // By their difference, since the count of requests wraps.
  for (; !posted.empty() && static_cast<std::int32_t>(posted.front().request - own) < 0; posted.pop_front()) {
    const auto pending = pending_.find(posted.front().handle);
    if (pending == pending_.end()) continue;
    const auto earlier = std::ranges::find(pending->second, posted.front().request, &Exchange::request);
    if (earlier != pending->second.end()) number(*earlier);
  }
  if (posted.empty()) posted_.erase(found);
}

void MpiLedger::unpost(const Exchange& receive) {
  const auto found = posted_.find(channelOf(receive));
  if (found == posted_.end()) return;
  std::deque<Posted>& posted = found->second;
  if (const auto own = std::ranges::find(posted, receive.request, &Posted::request); own != posted.end())
    posted.erase(own);
  if (posted.empty()) posted_.erase(found);
}

Exchange MpiLedger::begin(Exchange exchange, std::uint64_t request) {
  exchange.stage = ExchangeStage::Begins;
  exchange.request = ++requests_;
  // A receive may yet be cancelled, and one from anyone learns its sender only as it ends.
  if (exchange.kind != ExchangeKind::Receive)
    number(exchange);
  else if (exchange.peer != Exchange::kUnknown && exchange.tag != Exchange::kUnknown)
    posted_[channelOf(exchange)].push_back({request, exchange.request});
  std::vector<Exchange>& pending = pending_[request];
  if (pending.size() == kMaxUnderOneHandle) pending.clear();
  return pending.emplace_back(exchange);
}

std::optional<Exchange> MpiLedger::end(wire::MpiPart part) {
  const auto pending = pending_.find(part.request);
  if (pending == pending_.end()) return std::nullopt;
  Exchange exchange = pending->second.back();
  pending->second.pop_back();
  if (pending->second.empty()) pending_.erase(pending);
  exchange.stage = ExchangeStage::Ends;
  if (exchange.kind != ExchangeKind::Receive) return exchange;
  // An MPI may leave the status of MPI_Isendrecv unset, so what the call itself named stands.
  if (secondParts_.erase(exchange.request) != 0 && exchange.peer != Exchange::kUnknown &&
      exchange.tag != Exchange::kUnknown) {
    const bool hasStatus = part.act == Act::Ends && part.peer == exchange.peer && part.tag == exchange.tag;
    part = {.bytes = hasStatus ? part.bytes : 0, .peer = exchange.peer, .tag = exchange.tag, .act = Act::Ends};
  }
  const bool hasArrived = part.act == Act::Ends;
  if (exchange.number == 0)
    unpost(exchange);
  else if (!hasArrived)
    --counts_[channelOf(exchange)];  // it took no message after all
  exchange.bytes = hasArrived ? part.bytes : 0;
  exchange.peer = hasArrived ? std::max(part.peer, Exchange::kUnknown) : Exchange::kUnknown;
  exchange.tag = hasArrived ? std::max(part.tag, Exchange::kUnknown) : Exchange::kUnknown;
  if (!hasArrived) {
    exchange.number = 0;
  } else if (exchange.number == 0) {
    numberPostedBefore(exchange);
    number(exchange);
  }
  return exchange;
}

bool MpiLedger::endsTwo(const wire::MpiPart& part) const {
  if (secondParts_.empty() || !isOneOf(part.act, {Act::Ends, Act::Cancels, Act::Frees})) return false;
  const auto pending = pending_.find(part.request);
  return pending != pending_.end() && secondParts_.contains(pending->second.back().request);
}

std::optional<Exchange> MpiLedger::preview(const wire::MpiPart& part) const {
  if (part.act != Act::Does && part.act != Act::Peeks) return std::nullopt;
  Exchange exchange = describe(part);
  if (part.act == Act::Peeks) exchange.stage = ExchangeStage::Peeks;
  const auto count = counts_.find(channelOf(exchange));
  const auto posted = posted_.find(channelOf(exchange));
  exchange.number =
      1 + (count != counts_.end() ? count->second : 0) + (posted != posted_.end() ? posted->second.size() : 0);
  return exchange;
}

std::optional<Exchange> MpiLedger::account(const wire::MpiPart& part) {
  switch (part.act) {
    case Act::Does:
    case Act::Peeks: {
      Exchange exchange = describe(part);
      if (part.act == Act::Peeks) exchange.stage = ExchangeStage::Peeks;
      numberPostedBefore(exchange);
      number(exchange);
      return exchange;
    }
    case Act::Begins: return begin(describe(part), part.request);
    case Act::BeginsToo: {
      const Exchange exchange = begin(describe(part), part.request);
      secondParts_.insert(exchange.request);
      return exchange;
    }
    case Act::Prepares: prepared_[part.request] = describe(part); break;
    case Act::Starts:
      if (const auto known = prepared_.find(part.request); known != prepared_.end())
        return begin(known->second, part.request);
      break;
    case Act::Ends:
    case Act::Cancels: return end(part);
    case Act::Frees: prepared_.erase(part.request); return end(part);
    default: break;
  }
  return std::nullopt;
}

}  // namespace kernlane::recorder
