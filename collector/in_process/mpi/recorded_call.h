#pragma once

#include <array>
#include <cstdint>

#include "collector/in_process/mpi/library.h"
#include "model/records/exchange.h"

namespace kernlane::mpi {

constexpr std::int8_t kNone = -1;

/// Where a function of MPI's has what among its arguments.
struct Signature {
  /// A buffer's count and type.
  struct Data {
    std::int8_t buffer = kNone;
    std::int8_t count = kNone;
    std::int8_t type = kNone;
  };
  enum class Counted : std::uint8_t { Once, ForEachRank, ByRank };
  /// One message or collective.
  struct Part {
    ExchangeKind kind{};
    wire::MpiPart::Act act{};
    Data data;
    std::int8_t peer = kNone;
    std::int8_t tag = kNone;
    Data ifInPlace;
    Counted counted{};
  };
  enum class Extra : std::uint8_t {
    None,
    StartsMpi,
    EndsMpi,
    StartsSession,
    EndsSession,
    MakesCommunicator,
    FreesCommunicator
  };

  std::array<Part, 2> parts{};
  std::int8_t communicator = kNone;
  std::int8_t request = kNone;  ///< One that it makes.
  std::int8_t status = kNone;
  std::int8_t flag = kNone;  ///< Says whether it found anything.

  // Of a function that is given requests
  wire::MpiPart::Act onRequests{};
  std::int8_t requests = kNone;
  std::int8_t requestCount = kNone;
  std::int8_t indices = kNone;     ///< Of those that it completed, unless that is all.
  std::int8_t indexCount = kNone;  ///< Unless that is one.

  Extra extra{};
  std::int8_t made = kNone;
};

using Act = wire::MpiPart::Act;
using Extra = Signature::Extra;

struct Call {
  const char* name;
  AnyFunction* next;
  const void* caller;
  bool hasLargeCounts;
  std::array<long, 12> arguments;

  int run() const {
    const auto& [a, b, c, d, e, f, g, h, i, j, k, l] = arguments;
    return next(a, b, c, d, e, f, g, h, i, j, k, l);
  }
};

/// Makes the call, and tells the recorder of it. It may put a status of its own in place of one that is to be ignored.
int record(Call& call, const Signature& signature, const Interface& mpi);

}  // namespace kernlane::mpi
