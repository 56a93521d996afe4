#include "collector/in_process/mpi/library.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

#include "collector/in_process/base/channel.h"
#include "collector/in_process/base/loaded_objects.h"
#include "collector/in_process/base/settings.h"

namespace kernlane::mpi {
namespace {

using News = wire::MpiCommunicator::News;

template <class Number>
Number numberAt(const std::byte* bytes) {
  Number number{};
  std::memcpy(&number, bytes, sizeof number);
  return number;
}

// Both as their mpi.h has it. Intel MPI, MVAPICH and Cray's keep to MPICH's.
constexpr Interface kOpenMpi{8, 24, 0, 0, 1, -2, [](const std::byte* status, wire::MpiPart& part) {
                               if (numberAt<int>(status + 12) != 0) part.act = wire::MpiPart::Act::Cancels;
                               part.bytes = numberAt<std::uint64_t>(status + 16);
                             }};
constexpr Interface kMpich{4, 20, 8, 1, -1, -1, [](const std::byte* status, wire::MpiPart& part) {
                             const auto high = numberAt<std::uint32_t>(status + 4);
                             if ((high & 1) != 0) part.act = wire::MpiPart::Act::Cancels;
                             part.bytes = std::uint64_t{high >> 1} << 32 | numberAt<std::uint32_t>(status);
                           }};
constexpr std::uint64_t kMpichWorld = 0x44000000;
constexpr std::uint64_t kMpichNull = 0x04000000;

struct Library {
  void* init = nullptr;  ///< Its PMPI_Init, by which it is known.
  std::uint64_t world = 0;
  std::uint64_t nullCommunicator = 0;
  AnyFunction* typeSize = nullptr;
  AnyFunction* size = nullptr;
  AnyFunction* rank = nullptr;
  AnyFunction* isInter = nullptr;
  AnyFunction* group = nullptr;
  AnyFunction* remoteGroup = nullptr;
  AnyFunction* remoteSize = nullptr;
  AnyFunction* translate = nullptr;
  AnyFunction* freeGroup = nullptr;
  AnyFunction* isInitialised = nullptr;
  AnyFunction* isFinalised = nullptr;
  AnyFunction* groupOfSet = nullptr;  ///< Null before MPI 4.
};

constinit Library library;
/// The sessions that are open; 0 for none. One is enough, so any more than fit are passed over.
constinit std::array<std::atomic<std::uint64_t>, 8> sessions{};
/// Communicators that the recorder knows. Two that collide are only announced again.
constinit std::array<std::atomic<std::uint64_t>, 256> announced{};

std::atomic<std::uint64_t>& announcedSlot(std::uint64_t handle) {
  return announced[wire::mix(0, handle) % announced.size()];
}

template <class... Arguments>
int ask(AnyFunction* function, Arguments... arguments) {
  return reinterpret_cast<int (*)(Arguments...)>(reinterpret_cast<void (*)()>(function))(arguments...);
}

void examine(const wire::LoadedObject& object) {
  bool isWhole = true;
  for (const auto& [function, name] : {std::pair(&library.typeSize, "PMPI_Type_size_x"),
                                       {&library.size, "PMPI_Comm_size"},
                                       {&library.rank, "PMPI_Comm_rank"},
                                       {&library.isInter, "PMPI_Comm_test_inter"},
                                       {&library.group, "PMPI_Comm_group"},
                                       {&library.remoteGroup, "PMPI_Comm_remote_group"},
                                       {&library.remoteSize, "PMPI_Comm_remote_size"},
                                       {&library.translate, "PMPI_Group_translate_ranks"},
                                       {&library.freeGroup, "PMPI_Group_free"},
                                       {&library.isInitialised, "PMPI_Initialized"},
                                       {&library.isFinalised, "PMPI_Finalized"}}) {
    *function = reinterpret_cast<AnyFunction*>(object.addressOf(name));
    isWhole &= *function != nullptr;
  }
  library.groupOfSet = reinterpret_cast<AnyFunction*>(object.addressOf("PMPI_Group_from_session_pset"));
  // A program may have its own copy of the library's objects, and then that is the one in use.
  const auto address = [](const char* name) { return reinterpret_cast<std::uintptr_t>(wire::findSymbol(name)); };
  if (isWhole && object.addressOf("ompi_mpi_comm_world") != nullptr) {
    library.world = address("ompi_mpi_comm_world");
    library.nullCommunicator = address("ompi_mpi_comm_null");
    interface = &kOpenMpi;
  } else if (isWhole && object.addressOf("MPIR_Dup_fn") != nullptr) {
    library.world = kMpichWorld;
    library.nullCommunicator = kMpichNull;
    interface = &kMpich;
  } else if (isWhole) {
    wire::send(wire::Warning(),
               "The program's MPI keeps to neither Open MPI's binary interface nor MPICH's, so its "
               "calls are not recorded.");
  }
}

/// Returns false if the program has neither a world nor a session.
bool makeWorldGroup(std::uint64_t& group) {
  int isInitialised = 0;
  int isFinalised = 0;
  ask(library.isInitialised, &isInitialised);
  ask(library.isFinalised, &isFinalised);
  if (isInitialised != 0 && isFinalised == 0) return ask(library.group, library.world, &group) == 0;
  return std::ranges::any_of(sessions, [&](std::uint64_t session) {
    return session != 0 && ask(library.groupOfSet, session, "mpi://WORLD", &group) == 0;
  });
}

/// A hash of the ranks that a group's members have in the world. Without a world, it stands only for their number.
std::uint64_t membersOf(AnyFunction* getGroup, std::uint64_t communicator, int count) {
  constexpr int kAtOnce = 256;
  std::uint64_t group = 0;
  std::uint64_t world = 0;
  if (!makeWorldGroup(world)) return count;
  ask(getGroup, communicator, &group);
  std::uint64_t hash = 1;
  for (int first = 0; first < count; first += kAtOnce) {
    std::array<int, kAtOnce> own{};
    std::array<int, kAtOnce> inWorld{};
    const int some = count - first < kAtOnce ? count - first : kAtOnce;
    for (int i = 0; i < some; ++i) own[i] = first + i;
    ask(library.translate, group, some, own.data(), world, inWorld.data());
    for (int i = 0; i < some; ++i) hash = wire::mix(hash + 1, inWorld[i]);
  }
  ask(library.freeGroup, &group);
  ask(library.freeGroup, &world);
  return hash;
}

void announceCallsLeftOut() {
  wire::send(wire::Property(), "MPI calls left out",
             "tests and probes that found nothing, one-sided and partitioned calls, and file I/O");
}

void announce(std::uint64_t handle, News news) {
  wire::MpiCommunicator message{.handle = handle, .news = news};
  int isInter = 0;
  ask(library.rank, handle, &message.ownRank);
  ask(library.size, handle, &message.ranks);
  ask(library.isInter, handle, &isInter);
  message.members = membersOf(library.group, handle, message.ranks);
  if (isInter != 0) {
    message.members += membersOf(library.remoteGroup, handle, ranksIn(handle));
    message.ranks += ranksIn(handle);
  }
  wire::send(message);
  announcedSlot(handle) = handle;
}

}  // namespace

constinit std::atomic<const Interface*> interface = nullptr;

std::uint64_t Interface::handleAt(long array, std::size_t position) const {
  const auto* at = reinterpret_cast<const std::byte*>(array) + position * handleSize;
  return handleSize == sizeof(long) ? numberAt<std::uint64_t>(at) : numberAt<std::uint32_t>(at);
}

void Interface::readStatus(long statuses, std::size_t position, wire::MpiPart& part) const {
  const auto* status = reinterpret_cast<const std::byte*>(statuses) + position * statusSize;
  part.peer = numberAt<int>(status + sourceAt);
  part.tag = numberAt<int>(status + sourceAt + sizeof(int));
  readCount(status, part);
}

bool findLibrary() {
  void* const init = wire::wantsExtra("mpi") ? wire::findSymbol("PMPI_Init") : nullptr;
  if (init == library.init) return false;
  interface = nullptr;
  library = {init};
  wire::anyLoadedObject([](const dl_phdr_info& object) {
    const bool isIt = wire::segmentHolding(object, wire::asWord(library.init)) != nullptr;
    if (isIt) examine(wire::LoadedObject(object));
    return isIt;
  });
  return interface != nullptr;
}

bool isInLibrary(const void* code) {
  return wire::anyLoadedObject([code](const dl_phdr_info& object) {
    return wire::segmentHolding(object, wire::asWord(library.init)) != nullptr &&
           wire::segmentHolding(object, wire::asWord(code)) != nullptr;
  });
}

std::uint64_t bytesInOne(std::uint64_t type) {
  std::int64_t size = 0;
  ask(library.typeSize, type, &size);
  return size > 0 ? size : 0;
}

/// For two groups, those of the other, which is how many a call's arrays describe.
int ranksIn(std::uint64_t communicator) {
  int isInter = 0;
  int count = 0;
  ask(library.isInter, communicator, &isInter);
  ask(isInter != 0 ? library.remoteSize : library.size, communicator, &count);
  return count;
}

void announceWorld() {
  announce(library.world, News::IsWorld);
  announceCallsLeftOut();
}

void noteSession(std::uint64_t session) {
  announceCallsLeftOut();
  for (std::atomic<std::uint64_t>& slot : sessions) {
    if (std::uint64_t none = 0; slot.compare_exchange_strong(none, session)) return;
  }
}

void forgetSession(std::uint64_t session) {
  for (std::atomic<std::uint64_t>& slot : sessions) {
    if (slot == session) slot = 0;
  }
}

void announceUse(std::uint64_t communicator) {
  if (announcedSlot(communicator).load(std::memory_order_relaxed) != communicator) announce(communicator, News::IsUsed);
}

void announceNew(std::uint64_t communicator) {
  if (communicator != library.nullCommunicator) announce(communicator, News::IsNew);
}

void announceFreed(std::uint64_t communicator) {
  announcedSlot(communicator) = 0;
  wire::send(wire::MpiCommunicator{.handle = communicator, .news = News::IsFreed});
}

}  // namespace kernlane::mpi
