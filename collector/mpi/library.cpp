#include "collector/mpi/library.h"

#include <dlfcn.h>

#include <array>
#include <cstdlib>
#include <cstring>

#include "collector/wire/channel.h"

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
  void* scope = nullptr;  ///< Where to look for one that Python or a plug-in has loaded privately.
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
};

constinit Library library;
constinit std::atomic<bool> isExamined = false;
/// Communicators that the recorder knows. Two that collide are only announced again.
constinit std::array<std::atomic<std::uint64_t>, 256> announced{};

std::atomic<std::uint64_t>& placeOf(std::uint64_t handle) { return announced[wire::mix(0, handle) % announced.size()]; }

template <class... Arguments>
int ask(AnyFunction* function, Arguments... arguments) {
  return reinterpret_cast<int (*)(Arguments...)>(reinterpret_cast<void (*)()>(function))(arguments...);
}

void* lookUp(const char* name, void* from = RTLD_NEXT) {
  void* found = dlsym(from, name);
  if (found == nullptr && library.scope != nullptr) found = dlsym(library.scope, name);
  dlerror();  // a failure of ours is not for the program to find
  return found;
}

void examine() {
  const char* extras = std::getenv(wire::kExtrasVariable);
  if (extras == nullptr || std::strstr(extras, "mpi ") == nullptr) return;
  bool isWhole = true;
  for (const auto& [function, name] : {std::pair(&library.typeSize, "PMPI_Type_size_x"),
                                       {&library.size, "PMPI_Comm_size"},
                                       {&library.rank, "PMPI_Comm_rank"},
                                       {&library.isInter, "PMPI_Comm_test_inter"},
                                       {&library.group, "PMPI_Comm_group"},
                                       {&library.remoteGroup, "PMPI_Comm_remote_group"},
                                       {&library.remoteSize, "PMPI_Comm_remote_size"},
                                       {&library.translate, "PMPI_Group_translate_ranks"},
                                       {&library.freeGroup, "PMPI_Group_free"}}) {
    *function = reinterpret_cast<AnyFunction*>(lookUp(name));
    isWhole &= *function != nullptr;
  }
  // A program has its own copy of the library's objects, and that is the one in use.
  const auto address = [](const char* name) { return reinterpret_cast<std::uintptr_t>(lookUp(name, RTLD_DEFAULT)); };
  if (isWhole && address("ompi_mpi_comm_world") != 0) {
    library.world = address("ompi_mpi_comm_world");
    library.nullCommunicator = address("ompi_mpi_comm_null");
    interface = &kOpenMpi;
  } else if (isWhole && address("MPIR_Dup_fn") != 0) {
    library.world = kMpichWorld;
    library.nullCommunicator = kMpichNull;
    interface = &kMpich;
  } else if (isWhole) {
    wire::send(wire::Warning(),
               "The program's MPI keeps to neither Open MPI's binary interface nor MPICH's, so its "
               "calls are not recorded.");
  }
}

/// A hash of the ranks that a group's members have in the world.
std::uint64_t membersOf(AnyFunction* getGroup, std::uint64_t communicator, int count) {
  constexpr int kAtOnce = 256;
  std::uint64_t group = 0;
  std::uint64_t world = 0;
  ask(getGroup, communicator, &group);
  ask(library.group, library.world, &world);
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
  placeOf(handle) = handle;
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

AnyFunction* findNext(const char* name, const void* caller) {
  void* next = lookUp(name);
  if (Dl_info code{}; next == nullptr && library.scope == nullptr && dladdr(caller, &code) != 0) {
    void* scope = dlopen(code.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    next = scope != nullptr ? dlsym(scope, name) : nullptr;
    // Later callers may be other libraries, or seem to be after a tail call.
    if (next != nullptr && dladdr(next, &code) != 0) library.scope = dlopen(code.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    dlerror();
  }
  if (next != nullptr && !isExamined.exchange(true)) examine();
  return reinterpret_cast<AnyFunction*>(next);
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
  wire::send(wire::Property(), "MPI calls left out",
             "tests and probes that found nothing, one-sided calls and file I/O");
}

void announceUse(std::uint64_t communicator) {
  if (placeOf(communicator).load(std::memory_order_relaxed) != communicator) announce(communicator, News::IsUsed);
}

void announceNew(std::uint64_t communicator) {
  if (communicator != library.nullCommunicator) announce(communicator, News::IsNew);
}

void announceFreed(std::uint64_t communicator) {
  placeOf(communicator) = 0;
  wire::send(wire::MpiCommunicator{.handle = communicator, .news = News::IsFreed});
}

}  // namespace kernlane::mpi
