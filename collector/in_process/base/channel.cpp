#include "collector/in_process/base/channel.h"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <new>

#include "collector/in_process/base/settings.h"
#include "collector/shared/wire/offer.h"
#include "collector/shared/wire/rank.h"

namespace kernlane::wire {
namespace {

struct Connection {
  std::atomic<std::uint32_t> connector = 0;  ///< The tid of the one thread that tries to connect.
  std::atomic<bool> hasTried = false;
  std::atomic<Ring*> ring = nullptr;
  Activity* activity = nullptr;
};
constinit Connection connection;

Hello describeProcess() {
  const auto [rank, ranks] = rankFromEnvironment();
  Hello hello{.pid = static_cast<std::uint32_t>(systemCall(SYS_getpid)), .rank = rank, .ranksInJob = ranks};
  // The kernel draws these bytes anew on each exec. Folding them keeps the stack guard's value to ourselves.
  std::uint64_t random[2] = {};
  copyUnseen(random, reinterpret_cast<const void*>(getauxval(AT_RANDOM)), sizeof random);
  hello.image = random[0] ^ random[1];
  const std::string_view name = program_invocation_short_name;
  copyUnseen(hello.name, name.data(), std::min(name.size(), sizeof hello.name - 1));
  return hello;
}

/// Growing a segment past the limit on file size would kill the program with SIGXFSZ.
bool mayGrowTo(std::size_t size) {
  rlimit fileSize{};
  return systemCall(SYS_getrlimit, RLIMIT_FSIZE, &fileSize) == 0 && fileSize.rlim_cur >= size;
}

/// After mlockall(MCL_FUTURE), a new mapping would be filled at once, and would count against the program's limit. So
/// this maps one page, unlocks it, and lets it grow. Returns a negated error number for a failure.
long mapUnlocked(std::size_t size, int flags, long file, void* at = nullptr) {
  const long page = systemCall(SYS_mmap, 0, cpu::kPageSize, PROT_READ | PROT_WRITE, flags | MAP_NORESERVE, file, 0);
  if (page < 0) return page;
  systemCall(SYS_munlock, page, cpu::kPageSize);
  const long whole =
      systemCall(SYS_mremap, page, cpu::kPageSize, size, MREMAP_MAYMOVE | (at != nullptr ? MREMAP_FIXED : 0), at);
  if (whole < 0) systemCall(SYS_munmap, page, cpu::kPageSize);
  return whole;
}

void* shareSegment(SegmentKind kind, std::size_t size) {
  if (socketPath().empty() || !mayGrowTo(size)) return nullptr;
  const long segment = systemCall(SYS_memfd_create, kSegmentName, MFD_CLOEXEC | MFD_ALLOW_SEALING);
  if (segment < 0) return nullptr;
  // The seal assures the recorder that its mapping cannot be cut from under it.
  const bool isSized =
      systemCall(SYS_ftruncate, segment, size) == 0 && systemCall(SYS_fcntl, segment, F_ADD_SEALS, F_SEAL_SHRINK) == 0;
  const long memory = isSized ? mapUnlocked(size, MAP_SHARED, segment) : -1;
  const bool isShared = memory >= 0 && sendOffer(socketPath(), {describeProcess(), kind}, static_cast<int>(segment));
  systemCall(SYS_close, segment);
  if (memory >= 0 && !isShared) systemCall(SYS_munmap, memory, size);
  if (!isShared) return nullptr;
  systemCall(SYS_madvise, memory, size, MADV_DONTDUMP);
  return reinterpret_cast<void*>(memory);
}

/// The addresses stay valid, since the fork may have interrupted a write to them.
template <class Segment>
void makePrivate(Segment* segment) {
  if (segment != nullptr) mapUnlocked(sizeof(Segment), MAP_PRIVATE | MAP_ANONYMOUS, -1, segment);
}

void disconnectInChild() {
  makePrivate(connection.ring.load());
  makePrivate(connection.activity);
  new (&connection) Connection;
}

[[gnu::constructor(101)]] void watchForForks() { pthread_atfork(nullptr, nullptr, disconnectInChild); }

void connectToRecorder() {
  auto* ring = static_cast<Ring*>(shareSegment(SegmentKind::Ring, sizeof(Ring)));
  if (ring != nullptr) {
    ring->recorderSeenAt = now();
  } else if (!socketPath().empty() && !systemCallsAreBarred) {
    const Obstacle obstacle = mayGrowTo(sizeof(Ring)) ? Obstacle::NoResources : Obstacle::FileSizeLimit;
    sendOffer(socketPath(), {describeProcess(), SegmentKind::None, obstacle});
  }
  connection.ring = ring;
  connection.hasTried = true;
}

std::uint64_t copyIn(Ring& ring, std::uint64_t position, std::string_view bytes) {
  const std::size_t offset = position % kRingSize;
  const std::size_t beforeWrap = std::min(bytes.size(), kRingSize - offset);
  copyUnseen(ring.bytes + offset, bytes.data(), beforeWrap);
  copyUnseen(ring.bytes, bytes.data() + beforeWrap, bytes.size() - beforeWrap);
  return position + bytes.size();
}

}  // namespace

bool recorderIsAlive() {
  constexpr std::int64_t kPatience = 500'000'000;
  const Ring* ring = connection.ring;
  return ring != nullptr && std::abs(now() - ring->recorderSeenAt.load(std::memory_order_relaxed)) < kPatience;
}

bool isToldToRecord() {
  const Ring* ring = sharedRing();
  while (ring != nullptr && ring->recorderState == RecorderState::Unknown && recorderIsAlive()) yield();
  return ring != nullptr && ring->recorderState == RecorderState::Recording;
}

Ring* sharedRing() {
  if (Ring* ring = connection.ring.load(std::memory_order_acquire)) return ring;
  if (connection.hasTried) return connection.ring;
  if (std::uint32_t nobody = 0; connection.connector.compare_exchange_strong(nobody, currentTid())) connectToRecorder();
  while (!connection.hasTried && connection.connector != currentTid()) yield();
  return connection.ring;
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
      yield();
    } else {
      ++ring->dropped;
      return;
    }
  }
  // The next messages go to lines that the recorder's core had last, as it zeroed them.
  for (const std::size_t linesAhead : {4, 5})
    cpu::prefetchForWriting(ring->bytes[(position + linesAhead * cpu::kCacheLineSize) % kRingSize]);
  std::uint64_t at = position;
  for (const std::string_view part :
       {{reinterpret_cast<const char*>(&envelope), sizeof envelope}, message, text, detail})
    at = copyIn(*ring, at, part);
  ring->sizeAt(position).store(envelope.size | Envelope::kComplete, std::memory_order_release);
}

Samples* shareSamples() { return static_cast<Samples*>(shareSegment(SegmentKind::Samples, sizeof(Samples))); }

Activity* shareActivity() {
  if (sharedRing() == nullptr) return nullptr;
  connection.activity = static_cast<Activity*>(shareSegment(SegmentKind::Activity, sizeof(Activity)));
  return connection.activity;
}

}  // namespace kernlane::wire
