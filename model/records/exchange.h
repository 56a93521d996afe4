#pragma once

#include <cstdint>
#include <string_view>

#include "model/records/time.h"

namespace kernlane {

// The values of these enums are stored in traces: append, never renumber.

enum class ExchangeKind : std::uint8_t {
  Other,  ///< A collective of no known kind.
  AllReduce,
  AllGather,
  ReduceScatter,
  AllToAll,
  Barrier,
  Broadcast,
  Reduce,
  Gather,
  Scatter,
  Scan,
  SendReceive,  ///< A kernel that carries any number of messages.
  Send,
  Receive,
  Last = Receive
};

enum class ExchangeStage : std::uint8_t {
  Whole,
  Begins,
  Ends,
  Peeks,  ///< It waits for a message, and leaves it to be received.
  Last = Peeks
};

/// What one call or kernel does of a collective or a message. Its event is known by its track and its start.
struct Exchange {
  static constexpr std::int32_t kUnknown = -1;

  Time start = 0;
  std::uint64_t communicator = 0;  ///< The same on all of its ranks; 0 when unknown.
  std::uint64_t bytes = 0;         ///< What this rank puts in, or what a receive gets.
  /// How long other kernels ran beside it. Only an outline of a rank, which lacks those, has this. Never stored.
  Duration hidden = 0;
  std::uint32_t request = 0;  ///< Ties the stage that begins to the one that ends.
  /// From 1, among its communicator's collectives, or among the messages of one sender, receiver and tag; 0 if unknown.
  std::uint32_t number = 0;
  std::uint32_t ranks = 0;  ///< In its communicator; 0 when unknown.
  /// NCCL does not tell the size of a communicator that it splits from another, but only that one's. Until the size has
  /// been worked out, the bytes of a kind that `isInPieces` are those of one piece.
  std::uint32_t parentRanks = 0;
  /// Both as the communicator counts them. A collective's peer is its root.
  std::int32_t ownRank = kUnknown;
  std::int32_t peer = kUnknown;
  std::int32_t tag = kUnknown;
  ExchangeKind kind{};
  ExchangeStage stage{};

  bool isMessage() const { return kind == ExchangeKind::Send || kind == ExchangeKind::Receive; }
  /// Whether a rank puts in one piece for each rank.
  bool isInPieces() const { return kind == ExchangeKind::ReduceScatter || kind == ExchangeKind::AllToAll; }
  bool operator==(const Exchange&) const = default;
};

/// Who cannot finish before whom has begun.
enum class Flow : std::uint8_t { Unknown, AmongAll, FromRoot, ToRoot, Upward, OneToOne };

Flow flowOf(ExchangeKind kind);
/// "AllReduce"; empty for Other.
const char* exchangeName(ExchangeKind kind);
/// The kind that any library's name for a call or a kernel spells out.
ExchangeKind exchangeKindIn(std::string_view name);
/// What the busiest link carries for each byte that a rank puts in, as NCCL's tests count it.
double busFactor(ExchangeKind kind, std::uint32_t ranks);

/// The name of a thread's row of MPI calls.
constexpr std::string_view kMpiRow = "MPI";

}  // namespace kernlane
