// The functions of MPI that we stand in for, and where each has what among its arguments.

#include "collector/in_process/mpi/functions.h"

#include "collector/in_process/libc/quiet.h"
#include "collector/in_process/libc/waiting.h"
#include "collector/in_process/mpi/recorded_call.h"

namespace kernlane::mpi {
namespace {

using Data = Signature::Data;
using enum ExchangeKind;
using enum Signature::Counted;

constexpr Signature message(ExchangeKind kind, Act act) {
  const std::int8_t last = 6;
  return {.parts = {{{kind, act, {kNone, 1, 2}, 3, 4}}},
          .communicator = 5,
          .request = act != Act::Does ? last : kNone,
          .status = act == Act::Does && kind == Receive ? last : kNone};
}

constexpr Signature probe(Act act, std::int8_t status, std::int8_t flag = kNone) {
  return {.parts = {{{Receive, act, {}, 0, 1}}}, .communicator = 2, .status = status, .flag = flag};
}

constexpr Signature collective(ExchangeKind kind, std::int8_t communicator, Data data = {}, std::int8_t root = kNone,
                               Data ifInPlace = {}, Signature::Counted counted = Once) {
  return {.parts = {{{kind, Act::Does, data, root, kNone, ifInPlace, counted}}}, .communicator = communicator};
}

constexpr Signature immediate(Signature blocking) {
  blocking.parts[0].act = Act::Begins;
  blocking.request = static_cast<std::int8_t>(blocking.communicator + 1);
  return blocking;
}

/// Its request follows an info argument.
constexpr Signature persistent(Signature blocking) {
  blocking.parts[0].act = Act::Prepares;
  blocking.request = static_cast<std::int8_t>(blocking.communicator + 2);
  return blocking;
}

/// A send and a receive under one request.
constexpr Signature immediatePair(Signature blocking) {
  blocking.parts[1].act = Act::BeginsToo;
  blocking.status = kNone;
  return immediate(blocking);
}

constexpr Signature onOne(Act act, std::int8_t status = kNone, std::int8_t flag = kNone) {
  return {.status = status, .flag = flag, .onRequests = act, .requests = 0};
}

constexpr Signature onMany(Act act, std::int8_t status = kNone, std::int8_t flag = kNone, std::int8_t indices = kNone,
                           std::int8_t indexCount = kNone) {
  return {.status = status,
          .flag = flag,
          .onRequests = act,
          .requests = 1,
          .requestCount = 0,
          .indices = indices,
          .indexCount = indexCount};
}

constexpr Signature makes(std::int8_t made) { return {.extra = Extra::MakesCommunicator, .made = made}; }

constexpr Signature kSendReceive{.parts = {{{Send, Act::Does, {kNone, 1, 2}, 3, 4}, {Receive, Act::Does, {}, 8, 9}}},
                                 .communicator = 10,
                                 .status = 11};
constexpr Signature kSendReplace{.parts = {{{Send, Act::Does, {kNone, 1, 2}, 3, 4}, {Receive, Act::Does, {}, 5, 6}}},
                                 .communicator = 7,
                                 .status = 8};
constexpr Data kReduced{kNone, 2, 3};
constexpr Data kSent{0, 1, 2};
constexpr Data kReceived{3, 4, 5};

#define COLLECTIVE(name, immediateName, ...)                                                \
  {#name, collective(__VA_ARGS__)}, {#immediateName, immediate(collective(__VA_ARGS__))}, { \
    #name "_init", persistent(collective(__VA_ARGS__))                                      \
  }

struct Function {
  std::string_view name;  ///< Without its prefix.
  Signature signature;
};

// The form of a function for large counts, which ends in _c, has the same arguments but for the type of its counts.
constexpr Function kFunctions[] = {
    {"Init", {.extra = Extra::StartsMpi}},
    {"Init_thread", {.extra = Extra::StartsMpi}},
    {"Session_init", {.extra = Extra::StartsSession, .made = 2}},
    {"Session_finalize", {.extra = Extra::EndsSession}},
    {"Finalize", {.extra = Extra::EndsMpi}},

    {"Send", message(Send, Act::Does)},
    {"Isend", message(Send, Act::Begins)},
    {"Send_init", message(Send, Act::Prepares)},
    {"Ssend", message(Send, Act::Does)},
    {"Issend", message(Send, Act::Begins)},
    {"Ssend_init", message(Send, Act::Prepares)},
    {"Bsend", message(Send, Act::Does)},
    {"Ibsend", message(Send, Act::Begins)},
    {"Bsend_init", message(Send, Act::Prepares)},
    {"Rsend", message(Send, Act::Does)},
    {"Irsend", message(Send, Act::Begins)},
    {"Rsend_init", message(Send, Act::Prepares)},
    {"Recv", message(Receive, Act::Does)},
    {"Irecv", message(Receive, Act::Begins)},
    {"Recv_init", message(Receive, Act::Prepares)},
    {"Sendrecv", kSendReceive},
    {"Sendrecv_replace", kSendReplace},
    {"Isendrecv", immediatePair(kSendReceive)},
    {"Isendrecv_replace", immediatePair(kSendReplace)},
    {"Probe", probe(Act::Peeks, 3)},
    {"Iprobe", probe(Act::Peeks, 4, 3)},
    {"Mprobe", probe(Act::Does, 4)},
    {"Improbe", probe(Act::Does, 5, 3)},
    {"Mrecv", {}},

    {"Start", onOne(Act::Starts)},
    {"Startall", onMany(Act::Starts)},
    {"Request_free", onOne(Act::Frees)},
    {"Wait", onOne(Act::Ends, 1)},
    {"Test", onOne(Act::Ends, 2, 1)},
    {"Waitall", onMany(Act::Ends, 2)},
    {"Testall", onMany(Act::Ends, 3, 2)},
    {"Waitany", onMany(Act::Ends, 3, kNone, 2)},
    {"Testany", onMany(Act::Ends, 4, 3, 2)},
    {"Waitsome", onMany(Act::Ends, 4, kNone, 3, 2)},
    {"Testsome", onMany(Act::Ends, 4, kNone, 3, 2)},

    COLLECTIVE(Barrier, Ibarrier, Barrier, 0),
    COLLECTIVE(Bcast, Ibcast, Broadcast, 4, {kNone, 1, 2}, 3),
    COLLECTIVE(Reduce, Ireduce, Reduce, 6, kReduced, 5),
    COLLECTIVE(Allreduce, Iallreduce, AllReduce, 5, kReduced),
    COLLECTIVE(Scan, Iscan, Scan, 5, kReduced),
    COLLECTIVE(Exscan, Iexscan, Scan, 5, kReduced),
    COLLECTIVE(Reduce_scatter_block, Ireduce_scatter_block, ReduceScatter, 5, kReduced, kNone, {}, ForEachRank),
    COLLECTIVE(Reduce_scatter, Ireduce_scatter, ReduceScatter, 5, kReduced, kNone, {}, ByRank),
    COLLECTIVE(Gather, Igather, Gather, 7, kSent, 6, kReceived),
    COLLECTIVE(Gatherv, Igatherv, Gather, 8, kSent, 7),
    COLLECTIVE(Scatter, Iscatter, Scatter, 7, kReceived, 6, kSent),
    COLLECTIVE(Scatterv, Iscatterv, Scatter, 8, {4, 5, 6}, 7),
    COLLECTIVE(Allgather, Iallgather, AllGather, 6, kSent, kNone, kReceived),
    COLLECTIVE(Allgatherv, Iallgatherv, AllGather, 7, kSent),
    COLLECTIVE(Alltoall, Ialltoall, AllToAll, 6, kSent, kNone, kReceived, ForEachRank),
    COLLECTIVE(Alltoallv, Ialltoallv, AllToAll, 8, {0, 1, 3}, kNone, {4, 5, 7}, ByRank),
    COLLECTIVE(Alltoallw, Ialltoallw, AllToAll, 8),
    COLLECTIVE(Neighbor_allgather, Ineighbor_allgather, Other, 6),
    COLLECTIVE(Neighbor_alltoall, Ineighbor_alltoall, Other, 6),
    COLLECTIVE(Neighbor_allgatherv, Ineighbor_allgatherv, Other, 7),
    COLLECTIVE(Neighbor_alltoallv, Ineighbor_alltoallv, Other, 8),
    COLLECTIVE(Neighbor_alltoallw, Ineighbor_alltoallw, Other, 8),
    {"Win_fence", {}},

    {"Comm_dup", makes(1)},
    {"Comm_dup_with_info", makes(2)},
    {"Comm_create", makes(2)},
    {"Comm_create_group", makes(3)},
    {"Comm_split", makes(3)},
    {"Comm_split_type", makes(4)},
    {"Cart_create", makes(5)},
    {"Cart_sub", makes(2)},
    {"Graph_create", makes(5)},
    {"Dist_graph_create", makes(8)},
    {"Dist_graph_create_adjacent", makes(9)},
    {"Intercomm_create", makes(5)},
    {"Intercomm_merge", makes(2)},
    {"Comm_create_from_group", makes(4)},
    {"Intercomm_create_from_groups", makes(7)},
    {"Comm_free", {.extra = Extra::FreesCommunicator}},
    {"Comm_disconnect", {.extra = Extra::FreesCommunicator}},
};

constexpr auto kFullNames = [] {
  std::array<std::array<char, 40>, std::size(kFunctions)> names{};
  for (std::size_t i = 0; i < names.size(); ++i)
    std::ranges::copy(kFunctions[i].name, std::ranges::copy(std::string_view("MPI_"), names[i].begin()).out);
  return names;
}();

/// Each function has four stand-ins: for ordinary and for large counts, under its MPI_ and its PMPI_ name.
constexpr std::size_t kForms = 4;
constexpr std::size_t kStandInCount = kForms * std::size(kFunctions);
constinit std::array<std::atomic<void*>, kStandInCount> originals{};

[[gnu::noinline]] int pass(std::size_t index, Call& call) {
  call.name = kFullNames[index / kForms].data();
  call.next = reinterpret_cast<AnyFunction*>(originals[index].load(std::memory_order_relaxed));
  call.hasLargeCounts = index % 2 == 1;
  const Interface* mpi = interface;
  const bool isRecorded = mpi != nullptr && !preload::isWaitingForRanks() && !preload::isQuiet;
  return isRecorded ? record(call, kFunctions[index / kForms].signature, *mpi) : call.run();
}

template <std::size_t Index>
int replacement(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k, long l) {
  Call call{.caller = __builtin_return_address(0), .arguments = {a, b, c, d, e, f, g, h, i, j, k, l}};
  return pass(Index, call);
}

constexpr auto kReplacements = []<std::size_t... Index>(std::index_sequence<Index...>) {
  return std::array<AnyFunction*, kStandInCount>{&replacement<Index>...};
}(std::make_index_sequence<kStandInCount>());

}  // namespace

void standIn(const preload::Binding& binding) {
  // Fortran's bindings and other profilers call the functions by their PMPI_ names.
  const bool isProfilingName = binding.name()[0] == 'P';
  const char* symbol = binding.name() + (isProfilingName ? 1 : 0);
  if (!wire::startsWith(symbol, "MPI_") || interface == nullptr) return;
  std::string_view name = symbol + std::string_view("MPI_").size();
  const bool hasLargeCounts = name.ends_with("_c");
  if (hasLargeCounts) name.remove_suffix(2);
  const Function* function = std::ranges::find(kFunctions, name, &Function::name);
  if (function == std::end(kFunctions) || !isInLibrary(binding.definition())) return;
  const std::size_t index = kForms * (function - kFunctions) + (isProfilingName ? 2 : 0) + (hasLargeCounts ? 1 : 0);
  binding.redirect(reinterpret_cast<void*>(kReplacements[index]), originals[index]);
}

}  // namespace kernlane::mpi
