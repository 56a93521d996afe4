// The functions of MPI that we stand in for. Fortran's bindings and other profilers call them by their PMPI_ names.

#include "collector/mpi/recorded_call.h"
#include "collector/preload/waiting.h"

namespace kernlane::mpi {
namespace {

using Act = wire::MpiPart::Act;
using Extra = Signature::Extra;
using Data = Signature::Data;
using enum ExchangeKind;
using enum Signature::Counted;

/// MPI_ERR_INTERN of MPICH, and an error in any MPI.
constexpr int kNoSuchFunction = 16;

/// A program that asks whether its MPI has large counts finds ours, so the plain function has to do where it has not.
AnyFunction* resolve(const char* symbol, const char* plainSymbol, const void* caller) {
  AnyFunction* next = findNext(symbol, caller);
  return next != nullptr ? next : findNext(plainSymbol, caller);
}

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

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses)
#define EXPORT(prefix, name, suffix, signature)                                                                        \
  extern "C" [[gnu::visibility("default")]] int prefix##name##suffix(long a, long b, long c, long d, long e, long f,   \
                                                                     long g, long h, long i, long j, long k, long l) { \
    static constexpr Signature kSignature = signature;                                                                 \
    static constinit std::atomic<AnyFunction*> next = nullptr;                                                         \
    const void* caller = __builtin_return_address(0);                                                                  \
    if (next == nullptr) next = resolve(#prefix #name #suffix, #prefix #name, caller);                                 \
    Call call{"MPI_" #name, next, caller, sizeof #suffix > 1, {a, b, c, d, e, f, g, h, i, j, k, l}};                   \
    if (call.next == nullptr) return kNoSuchFunction;                                                                  \
    const Interface* mpi = interface;                                                                                  \
    return mpi == nullptr || preload::isWaitingForRanks() ? call.run() : record(call, kSignature, *mpi);               \
  }
#define PLAIN(name, ...) EXPORT(MPI_, name, , (__VA_ARGS__)) EXPORT(PMPI_, name, , (__VA_ARGS__))
/// With its twin for large counts, which must differ from it in single counts only.
#define COUNTED(name, ...) \
  PLAIN(name, __VA_ARGS__) EXPORT(MPI_, name, _c, (__VA_ARGS__)) EXPORT(PMPI_, name, _c, (__VA_ARGS__))
#define COLLECTIVE(KIND, name, immediateName, ...) \
  KIND(name, collective(__VA_ARGS__)) KIND(immediateName, immediate(collective(__VA_ARGS__)))
#define SEND(name, immediateName)         \
  COUNTED(name, message(Send, Act::Does)) \
  COUNTED(immediateName, message(Send, Act::Begins)) COUNTED(name##_init, message(Send, Act::Prepares))
// NOLINTEND(bugprone-macro-parentheses)

PLAIN(Init, Signature{.extra = Extra::StartsMpi})
PLAIN(Init_thread, Signature{.extra = Extra::StartsMpi})
PLAIN(Finalize, Signature{.extra = Extra::EndsMpi})

SEND(Send, Isend)
SEND(Ssend, Issend)
SEND(Bsend, Ibsend)
SEND(Rsend, Irsend)
COUNTED(Recv, message(Receive, Act::Does))
COUNTED(Irecv, message(Receive, Act::Begins))
COUNTED(Recv_init, message(Receive, Act::Prepares))
COUNTED(Sendrecv, kSendReceive)
COUNTED(Sendrecv_replace, kSendReplace)
PLAIN(Probe, probe(Act::Peeks, 3))
PLAIN(Iprobe, probe(Act::Peeks, 4, 3))
PLAIN(Mprobe, probe(Act::Does, 4))
PLAIN(Improbe, probe(Act::Does, 5, 3))
COUNTED(Mrecv, Signature())

PLAIN(Start, onOne(Act::Starts))
PLAIN(Startall, onMany(Act::Starts))
PLAIN(Request_free, onOne(Act::Frees))
PLAIN(Wait, onOne(Act::Ends, 1))
PLAIN(Test, onOne(Act::Ends, 2, 1))
PLAIN(Waitall, onMany(Act::Ends, 2))
PLAIN(Testall, onMany(Act::Ends, 3, 2))
PLAIN(Waitany, onMany(Act::Ends, 3, kNone, 2))
PLAIN(Testany, onMany(Act::Ends, 4, 3, 2))
PLAIN(Waitsome, onMany(Act::Ends, 4, kNone, 3, 2))
PLAIN(Testsome, onMany(Act::Ends, 4, kNone, 3, 2))

COLLECTIVE(PLAIN, Barrier, Ibarrier, Barrier, 0)
COLLECTIVE(COUNTED, Bcast, Ibcast, Broadcast, 4, {kNone, 1, 2}, 3)
COLLECTIVE(COUNTED, Reduce, Ireduce, Reduce, 6, kReduced, 5)
COLLECTIVE(COUNTED, Allreduce, Iallreduce, AllReduce, 5, kReduced)
COLLECTIVE(COUNTED, Scan, Iscan, Scan, 5, kReduced)
COLLECTIVE(COUNTED, Exscan, Iexscan, Scan, 5, kReduced)
COLLECTIVE(COUNTED, Reduce_scatter_block, Ireduce_scatter_block, ReduceScatter, 5, kReduced, kNone, {}, ForEachRank)
COLLECTIVE(PLAIN, Reduce_scatter, Ireduce_scatter, ReduceScatter, 5, kReduced, kNone, {}, ByRank)
COLLECTIVE(COUNTED, Gather, Igather, Gather, 7, kSent, 6, kReceived)
COLLECTIVE(PLAIN, Gatherv, Igatherv, Gather, 8, kSent, 7)
COLLECTIVE(COUNTED, Scatter, Iscatter, Scatter, 7, kReceived, 6, kSent)
COLLECTIVE(PLAIN, Scatterv, Iscatterv, Scatter, 8, {4, 5, 6}, 7)
COLLECTIVE(COUNTED, Allgather, Iallgather, AllGather, 6, kSent, kNone, kReceived)
COLLECTIVE(PLAIN, Allgatherv, Iallgatherv, AllGather, 7, kSent)
COLLECTIVE(COUNTED, Alltoall, Ialltoall, AllToAll, 6, kSent, kNone, kReceived, ForEachRank)
COLLECTIVE(PLAIN, Alltoallv, Ialltoallv, AllToAll, 8, {0, 1, 3}, kNone, {4, 5, 7}, ByRank)
COLLECTIVE(PLAIN, Alltoallw, Ialltoallw, AllToAll, 8)
COLLECTIVE(COUNTED, Neighbor_allgather, Ineighbor_allgather, Other, 6)
COLLECTIVE(COUNTED, Neighbor_alltoall, Ineighbor_alltoall, Other, 6)
COLLECTIVE(PLAIN, Neighbor_allgatherv, Ineighbor_allgatherv, Other, 7)
COLLECTIVE(PLAIN, Neighbor_alltoallv, Ineighbor_alltoallv, Other, 8)
COLLECTIVE(PLAIN, Neighbor_alltoallw, Ineighbor_alltoallw, Other, 8)
PLAIN(Win_fence, Signature())

PLAIN(Comm_dup, makes(1))
PLAIN(Comm_dup_with_info, makes(2))
PLAIN(Comm_create, makes(2))
PLAIN(Comm_create_group, makes(3))
PLAIN(Comm_split, makes(3))
PLAIN(Comm_split_type, makes(4))
PLAIN(Cart_create, makes(5))
PLAIN(Cart_sub, makes(2))
PLAIN(Graph_create, makes(5))
PLAIN(Dist_graph_create, makes(8))
PLAIN(Dist_graph_create_adjacent, makes(9))
PLAIN(Intercomm_create, makes(5))
PLAIN(Intercomm_merge, makes(2))
PLAIN(Comm_free, Signature{.extra = Extra::FreesCommunicator})

}  // namespace kernlane::mpi
