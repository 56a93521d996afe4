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
#include <mutex>
#include <new>
#include <utility>

#include "collector/wire/rank.h"

namespace kernlane::wire {
namespace {

struct State {
  std::mutex mutex;
  bool triedToConnect = false;
  std::atomic<Ring*> ring = nullptr;
  Activity* activity = nullptr;
};

constinit State state;
constinit bool tracesJoins = false;
constinit thread_local std::uint32_t cachedTid = 0;

Hello describeProcess() {
  Hello hello{.pid = static_cast<std::uint32_t>(getpid()), .rank = rankFromEnvironment(), .tracesJoins = tracesJoins};
  // The kernel draws these bytes anew on each exec. Folding them keeps the stack guard's value to ourselves.
  std::uint64_t random[2] = {};
  std::memcpy(random, reinterpret_cast<const void*>(getauxval(AT_RANDOM)), sizeof random);
  hello.image = random[0] ^ random[1];
  std::string_view(program_invocation_short_name).copy(hello.name, sizeof hello.name - 1);
  return hello;
}

bool offer(int segment, SegmentKind kind, std::string_view socketName) {
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::size_t nameSize = socketName.copy(address.sun_path + 1, sizeof address.sun_path - 1);
  Offer offer{describeProcess(), kind};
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

  const int connection = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  if (connection < 0) return false;
  const timeval patience{2, 0};  // for a recorder that has been stopped with its queue full
  setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  const bool sent = TEMP_FAILURE_RETRY(sendmsg(connection, &message, MSG_NOSIGNAL)) > 0;
  close(connection);
  return sent;
}

void* shareSegment(SegmentKind kind, std::size_t size) {
  const char* socketName = std::getenv(kSocketVariable);
  // Growing a segment past the limit on file size would kill the program with SIGXFSZ.
  rlimit fileSize{};
  if (socketName == nullptr || getrlimit(RLIMIT_FSIZE, &fileSize) != 0 || fileSize.rlim_cur < size) return nullptr;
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

void startAfreshInChild() {
  if (Ring* ring = state.ring) munmap(ring, sizeof(Ring));
  if (state.activity != nullptr) {
    std::ignore = mmap(state.activity, sizeof(Activity), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0);
  }
  new (&state) State;  // another thread may have held the mutex
  cachedTid = 0;
}

[[gnu::constructor(101)]] void watchForForks() { pthread_atfork(nullptr, nullptr, startAfreshInChild); }

Ring* connectOnce() {
  if (!std::exchange(state.triedToConnect, true)) {
    const int savedErrno = errno;
    auto* ring = static_cast<Ring*>(shareSegment(SegmentKind::Ring, sizeof(Ring)));
    if (ring != nullptr) ring->recorderSeenAt = now();
    state.ring = ring;
    errno = savedErrno;
  }
  return state.ring;
}

void copyIn(Ring& ring, std::uint64_t position, const void* bytes, std::size_t size) {
  if (size == 0) return;
  const std::size_t offset = position % kRingSize;
  const std::size_t beforeWrap = std::min(size, kRingSize - offset);
  std::memcpy(ring.bytes + offset, bytes, beforeWrap);
  std::memcpy(ring.bytes, static_cast<const char*>(bytes) + beforeWrap, size - beforeWrap);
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

void send(Message message, std::string_view text, std::string_view afterNul) {
  text = text.substr(0, kMaxText / 2);
  afterNul = afterNul.substr(0, kMaxText / 2 - 1);
  message.tid = currentTid();
  message.textSize = static_cast<std::uint32_t>(text.size() + (afterNul.empty() ? 0 : afterNul.size() + 1));
  if (message.time == 0) message.time = now();
  const std::size_t size = sizeWithText(message.textSize);

  const std::scoped_lock lock(state.mutex);
  Ring* ring = connectOnce();
  if (ring == nullptr) return;
  const std::uint64_t position = ring->written.load(std::memory_order_relaxed);
  while (position + size - ring->read.load(std::memory_order_acquire) > kRingSize) {
    if (!recorderIsAlive()) {
      ++ring->dropped;
      return;
    }
    sched_yield();
  }
  copyIn(*ring, position, &message, sizeof message);
  copyIn(*ring, position + sizeof message, text.data(), text.size());
  if (!afterNul.empty()) {
    copyIn(*ring, position + sizeof message + text.size(), "", 1);
    copyIn(*ring, position + sizeof message + text.size() + 1, afterNul.data(), afterNul.size());
  }
  ring->written.store(position + size, std::memory_order_release);
}

Samples* shareSamples() { return static_cast<Samples*>(shareSegment(SegmentKind::Samples, sizeof(Samples))); }

Activity* shareActivity() {
  const std::scoped_lock lock(state.mutex);
  if (connectOnce() == nullptr) return nullptr;
  state.activity = static_cast<Activity*>(shareSegment(SegmentKind::Activity, sizeof(Activity)));
  return state.activity;
}

}  // namespace kernlane::wire
