#include "model/records/exchange.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <string>

namespace kernlane {
namespace {

using enum ExchangeKind;

struct KindFacts {
  ExchangeKind kind;
  const char* name;
  Flow flow;
  const char* spellings;
};

/// A name that holds another comes before it.
constexpr KindFacts kKinds[] = {
    {AllReduce, "AllReduce", Flow::AmongAll, "allreduce crossdevicereduce"},
    {AllGather, "AllGather", Flow::AmongAll, "allgather"},
    {ReduceScatter, "ReduceScatter", Flow::AmongAll, "reducescatter"},
    {AllToAll, "AllToAll", Flow::AmongAll, "alltoall"},
    {Barrier, "Barrier", Flow::AmongAll, "barrier"},
    {Broadcast, "Broadcast", Flow::FromRoot, "broadcast bcast"},
    {Reduce, "Reduce", Flow::ToRoot, "reduce"},
    {Gather, "Gather", Flow::ToRoot, "gather"},
    {Scatter, "Scatter", Flow::FromRoot, "scatter"},
    {Scan, "Scan", Flow::Upward, "scan"},
    {SendReceive, "SendRecv", Flow::Unknown, "sendrecv"},
    {Send, "Send", Flow::OneToOne, "send"},
    {Receive, "Recv", Flow::OneToOne, "recv"},
    {Other, "", Flow::Unknown, ""},
};

const KindFacts& rowOf(ExchangeKind kind) { return *std::ranges::find(kKinds, kind, &KindFacts::kind); }

}  // namespace

Flow flowOf(ExchangeKind kind) { return rowOf(kind).flow; }

const char* exchangeName(ExchangeKind kind) { return rowOf(kind).name; }

ExchangeKind exchangeKindIn(std::string_view name) {
  std::string plain = absl::AsciiStrToLower(name.substr(0, name.find('(')));
  std::erase(plain, '_');
  // MPI's collectives among neighbours are named as the others are, but involve only some of the ranks.
  if (plain.find("neighbor") != std::string::npos) return Other;
  for (const KindFacts& row : kKinds) {
    for (const std::string_view spelling : absl::StrSplit(row.spellings, ' ', absl::SkipEmpty())) {
      if (plain.find(spelling) != std::string::npos) return row.kind;
    }
  }
  return Other;
}

double busFactor(ExchangeKind kind, std::uint32_t ranks) {
  const double others = std::max(ranks, 1U) - 1;
  switch (kind) {
    case AllReduce: return 2 * others / (others + 1);
    case ReduceScatter:
    case AllToAll: return others / (others + 1);
    case AllGather:
    case Gather:
    case Scatter: return others;
    default: return 1;
  }
}

}  // namespace kernlane
