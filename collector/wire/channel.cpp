#include "collector/wire/channel.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <new>
#include <utility>

#include "collector/wire/rank.h"

namespace kernlane::wire {
namespace {

struct State {
  std::atomic<std::uint32_t> connector = 0;  ///< The tid of the one thread that tries to connect.
  std::atomic<bool> hasTried = false;
  std::atomic<Ring*> ring = nullptr;
  Activity* activity = nullptr;
};

constinit State state;
constinit bool tracesJoins = false;
constinit thread_local std::uint32_t cachedTid = 0;

Hello describeProcess() {
  const auto [rank, ranks] = rankFromEnvironment();
  Hello hello{
      .pid = static_cast<std::uint32_t>(getpid()), .rank = rank, .ranksInJob = ranks, .tracesJoins = tracesJoins};
  // The kernel draws these bytes anew on each exec. Folding them keeps the stack guard's value to ourselves.
  std::uint64_t random[2] = {};
  std::memcpy(random, reinterpret_cast<const void*>(getauxval(AT_RANDOM)), sizeof random);
  hello.image = random[0] ^ random[1];
  std::string_view(program_invocation_short_name).copy(hello.name, sizeof hello.name - 1);
  return hello;
}

bool offer(int segment, SegmentKind kind, std::string_view socketName, Obstacle obstacle = {}) {
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::size_t nameSize = socketName.copy(address.sun_path + 1, sizeof address.sun_path - 1);
  Offer offer{describeProcess(), kind, obstacle};
  iovec data{&offer, sizeof offer};
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof segment)] = {};
  msghdr message{.msg_name = &address,
                 .msg_namelen = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + nameSize),
                 .msg_iov = &data,
                 .msg_iovlen = 1,
                 .msg_control = control,
                 .msg_controllen = sizeof control};
  cmsghdr* rights = CMSG_FIRSTHDR(&message);
  rights->cmsg_len = CMSG_LEN(sizeof segment);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(rights), &segment, sizeof segment);
  if (kind == SegmentKind::None) message.msg_controllen = 0;

  const int connection = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  if (connection < 0) return false;
  const timeval patience{2, 0};  // for a recorder that has been stopped with its queue full
  setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  const bool sent = TEMP_FAILURE_RETRY(sendmsg(connection, &message, MSG_NOSIGNAL)) > 0;
  close(connection);
  return sent;
}

/// Growing a segment past the limit on file size would kill the program with SIGXFSZ.
bool mayGrowTo(std::size_t size) {
  rlimit fileSize{};
  return getrlimit(RLIMIT_FSIZE, &fileSize) == 0 && fileSize.rlim_cur >= size;
}

void* shareSegment(SegmentKind kind, std::size_t size) {
  const char* socketName = std::getenv(kSocketVariable);
  if (socketName == nullptr || !mayGrowTo(size)) return nullptr;
  const int segment = memfd_create("kernlane", MFD_CLOEXEC | MFD_ALLOW_SEALING);
  if (segment < 0) return nullptr;
  void* memory = MAP_FAILED;
  // The seal assures the recorder that its mapping cannot be cut from under it.
  if (ftruncate(segment, static_cast<off_t>(size)) == 0 && fcntl(segment, F_ADD_SEALS, F_SEAL_SHRINK) == 0) {
    memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, segment, 0);
  }
  if (memory != MAP_FAILED && !offer(segment, kind, socketName)) {
    munmap(memory, size);
    memory = MAP_FAILED;
  }
  close(segment);
  if (memory == MAP_FAILED) return nullptr;
  madvise(memory, size, MADV_DONTDUMP);
  return memory;
}

/// The addresses stay valid, since the fork may have interrupted a write to them.
template <class Segment>
void makePrivate(Segment* segment) {
  if (segment == nullptr) return;
  std::ignore = mmap(segment, sizeof(Segment), PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0);
}

void startAfreshInChild() {
  makePrivate(state.ring.load());
  makePrivate(state.activity);
  new (&state) State;
  cachedTid = 0;
}

[[gnu::constructor(101)]] void watchForForks() { pthread_atfork(nullptr, nullptr, startAfreshInChild); }

void connect() {
  const int savedErrno = errno;
  int cancelling = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancelling);
  auto* ring = static_cast<Ring*>(shareSegment(SegmentKind::Ring, sizeof(Ring)));
  if (ring != nullptr) ring->recorderSeenAt = now();
  if (const char* socketName = std::getenv(kSocketVariable); ring == nullptr && socketName != nullptr)
    offer(-1, SegmentKind::None, socketName, mayGrowTo(sizeof(Ring)) ? Obstacle::NoResources : Obstacle::FileSizeLimit);
  state.ring = ring;
  state.hasTried = true;
  pthread_setcancelstate(cancelling, nullptr);
  errno = savedErrno;
}

std::uint64_t copyIn(Ring& ring, std::uint64_t position, std::string_view bytes) {
  const std::size_t offset = position % kRingSize;
  const std::size_t beforeWrap = std::min(bytes.size(), kRingSize - offset);
  copyUnseen(ring.bytes + offset, bytes.data(), beforeWrap);
  copyUnseen(ring.bytes, bytes.data() + beforeWrap, bytes.size() - beforeWrap);
  return position + bytes.size();
}

}  // namespace

void declareJoinTracing() { tracesJoins = true; }

std::uint32_t currentTid() {
  if (cachedTid == 0) cachedTid = static_cast<std::uint32_t>(syscall(SYS_gettid));
  return cachedTid;
}

bool recorderIsAlive() {
  constexpr std::int64_t kPatience = 500'000'000;
  const Ring* ring = state.ring;
  return ring != nullptr && std::abs(now() - ring->recorderSeenAt.load(std::memory_order_relaxed)) < kPatience;
}

bool isToldToRecord() {
  const Ring* ring = sharedRing();
  while (ring != nullptr && ring->wish == Wish::Unknown && recorderIsAlive()) sched_yield();
  return ring != nullptr && ring->wish == Wish::Record;
}

Ring* sharedRing() {
  if (Ring* ring = state.ring.load(std::memory_order_acquire)) return ring;
  if (std::uint32_t nobody = 0; state.connector.compare_exchange_strong(nobody, currentTid())) connect();
  while (!state.hasTried && state.connector != currentTid()) sched_yield();
  return state.ring;
}

void sendBytes(Envelope envelope, std::string_view message, std::string_view text, std::string_view detail) {
  Ring* ring = sharedRing();
  if (ring == nullptr) return;
  text.remove_suffix(text.size() - std::min(text.size(), kMaxText));
  detail.remove_suffix(detail.size() - std::min(detail.size(), kMaxText));
  envelope.tid = currentTid();
  envelope.textSize = static_cast<std::uint32_t>(text.size());
  envelope.detailSize = static_cast<std::uint32_t>(detail.size());
  envelope.size =
      static_cast<std::uint32_t>(sizeof envelope + message.size() + text.size() + detail.size() + 7) / 8 * 8;

  std::uint64_t position = 0;
  for (;;) {
    const std::uint64_t read = ring->read.load(std::memory_order_acquire);
    position = ring->taken.load(std::memory_order_relaxed);
    if (position + envelope.size - read <= kRingSize) {
      if (ring->taken.compare_exchange_weak(position, position + envelope.size, std::memory_order_relaxed)) break;
    } else if (recorderIsAlive()) {
      sched_yield();
    } else {
      ++ring->dropped;
      return;
    }
  }
  // The recorder's core had these last, as it zeroed them.
  constexpr std::size_t kLine = 64;
  for (std::size_t ahead = 4 * kLine; ahead < 6 * kLine; ahead += kLine)
    asm("prefetchw %0" : : "m"(ring->bytes[(position + ahead) % kRingSize]));
  std::uint64_t at = position;
  for (const std::string_view part :
       {{reinterpret_cast<const char*>(&envelope), sizeof envelope}, message, text, detail})
    at = copyIn(*ring, at, part);
  ring->sizeAt(position).store(envelope.size | Envelope::kComplete, std::memory_order_release);
}

Samples* shareSamples() { return static_cast<Samples*>(shareSegment(SegmentKind::Samples, sizeof(Samples))); }

Activity* shareActivity() {
  if (sharedRing() == nullptr) return nullptr;
  state.activity = static_cast<Activity*>(shareSegment(SegmentKind::Activity, sizeof(Activity)));
  return state.activity;
}

}  // namespace kernlane::wire
