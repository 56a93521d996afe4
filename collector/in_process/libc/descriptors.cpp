// Waits for files, pipes, sockets and event counters. What is read or written is never looked at.
// The names that end in _chk or _2 are what _FORTIFY_SOURCE makes of the plain ones.

#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstdio>

#include "collector/in_process/libc/waiting.h"

namespace kernlane::preload {
namespace {

enum class Use : std::uint8_t { Reads, Writes, Closes };

/// A file in the cache takes a few microseconds, and naming it costs as much again.
constexpr std::int64_t kShortestFileCall = 50'000;

/// What a thread that reads or writes there may wait for.
Object objectOf(int descriptor, bool reads) {
  struct stat status{};
  if (descriptor < 0 || wire::systemCall(SYS_fstat, descriptor, &status) != 0) return {};
  switch (status.st_mode & S_IFMT) {
    case S_IFIFO: return {reads ? ObjectKind::PipeData : ObjectKind::PipeRoom, status.st_ino};
    case S_IFSOCK: return {ObjectKind::Socket, status.st_ino};
    case 0: return {ObjectKind::EventCounter, static_cast<std::uint64_t>(descriptor)};
    default: return {ObjectKind::File, status.st_ino ^ status.st_dev << 40};
  }
}

/// Spares a busy thread from asking the kernel at every call what its descriptors are.
class RecentDescriptors {
 public:
  Object objectAt(int descriptor, bool reads, std::int64_t now) {
    const int key = 2 * descriptor + (reads ? 1 : 0);
    const std::uint32_t closings = closingsOf(descriptor).load(std::memory_order_relaxed);
    Entry& entry = entries_[static_cast<unsigned>(key) % entries_.size()];
    if (entry.key == key && entry.closings == closings && now < entry.trustedUntil) return entry.object;
    const Object object = objectOf(descriptor, reads);
    entry = {key, closings, now + kTrustedFor, object};
    return object;
  }

  /// Makes every thread ask again.
  static void noteClosing(int descriptor) { ++closingsOf(descriptor); }

 private:
  /// This is brief, since not every way of closing a descriptor passes through us.
  static constexpr std::int64_t kTrustedFor = 1'000'000;

  struct Entry {
    int key = 0;
    std::uint32_t closings = 0;
    std::int64_t trustedUntil = 0;
    Object object;
  };

  static std::atomic<std::uint32_t>& closingsOf(int descriptor) {
    static constinit std::array<std::atomic<std::uint32_t>, 256> counts{};
    return counts[static_cast<unsigned>(descriptor) % counts.size()];
  }

  std::array<Entry, 7> entries_{};
};
constinit thread_local RecentDescriptors recentDescriptors;

/// Not inlined, so that only a call that was slow has the path on its stack.
[[gnu::noinline]] void reportWithPath(const Waiting& waiting, Object object, int descriptor) {
  if (object.kind != ObjectKind::File) return waiting.report(object);
  constexpr std::string_view kFolder = "/proc/self/fd/";
  char link[32] = {};
  char* start = link + sizeof link - 1;
  for (int rest = descriptor; rest > 0 || *start == '\0'; rest /= 10) *--start = static_cast<char>('0' + rest % 10);
  start -= kFolder.size();
  wire::copyUnseen(start, kFolder.data(), kFolder.size());
  char path[512];
  const long size = wire::systemCall(SYS_readlinkat, AT_FDCWD, start, path, sizeof path);
  waiting.report(object, false, {path, static_cast<std::size_t>(std::max<ssize_t>(size, 0))});
}

bool hasOtherEnd(Object object) { return object.kind != ObjectKind::None && object.kind != ObjectKind::File; }

void wakeOtherEnd(Object object, Use use) {
  if (object.kind == ObjectKind::PipeData) return announceWake(ObjectKind::PipeRoom, object.id);
  if (object.kind == ObjectKind::PipeRoom) return announceWake(ObjectKind::PipeData, object.id);
  if (use != Use::Reads && hasOtherEnd(object)) announceWake(object.kind, object.id);
}

[[gnu::noinline]] long useDescriptor(const Call& call, int descriptor, Use use) {
  Waiting waiting(call, {ObjectKind::Descriptor, static_cast<std::uint64_t>(descriptor)});
  const Object object = recentDescriptors.objectAt(descriptor, use == Use::Reads, waiting.began());
  wakeOtherEnd(object, use);
  if (use == Use::Closes) RecentDescriptors::noteClosing(descriptor);
  const long result = call.run();
  if (!waiting.end(!hasOtherEnd(object) || use != Use::Reads ? kShortestFileCall : kShortestWait)) return result;
  if (use == Use::Closes) {
    waiting.report(object);
  } else {
    reportWithPath(waiting, object, descriptor);
  }
  return result;
}

long onDuplicate(const Call& call) {
  const long result = call.run();
  RecentDescriptors::noteClosing(call.at<int>(1));
  return result;
}

bool waitsForFileLock(long command) {
  return (static_cast<int>(command) == F_SETLKW || static_cast<int>(command) == F_OFD_SETLKW) && isRecordingWaits();
}

template <Use How>
long onDescriptor(const Call& call) {
  return useDescriptor(call, call.at<int>(0), How);
}

const FILE* asStream(long argument) { return reinterpret_cast<const FILE*>(argument); }

template <Use How, std::size_t Position>
long onStream(const Call& call) {
  return useDescriptor(call, glibc::descriptorOf(*asStream(call.arguments[Position])), How);
}

// A stream calls the kernel from within the C library, unseen, but only when its buffer will not do.
bool exceeds(long size, long count, std::ptrdiff_t buffered) {
  return static_cast<std::size_t>(size) * static_cast<std::size_t>(count) >
         static_cast<std::size_t>(std::max<std::ptrdiff_t>(buffered, 0));
}
bool mustRead(long stream, long size = 1, long count = 1) {
  return stream != 0 && isRecordingWaits() && exceeds(size, count, glibc::bytesToRead(*asStream(stream)));
}
bool mustWrite(long stream, long size, long count) {
  return stream != 0 && isRecordingWaits() && exceeds(size, count, glibc::roomToWrite(*asStream(stream)));
}
bool mustFlush(long stream) { return stream != 0 && isRecordingWaits() && glibc::hasUnwrittenBytes(*asStream(stream)); }

template <bool GivesAStream>
long onOpen(const Call& call) {
  Waiting waiting(call, {});
  const long result = call.run();
  if (!waiting.end(kShortestFileCall)) return result;
  const int descriptor = !GivesAStream ? static_cast<int>(result)
                         : result != 0 ? glibc::descriptorOf(*asStream(result))
                                       : -1;
  const Object object = objectOf(descriptor, true);
  reportWithPath(waiting, object.kind == ObjectKind::File ? object : Object(), descriptor);
  return result;
}

/// `firstReady(call)` gives the object that ended the wait.
template <Object (*FirstReady)(const Call&)>
long onSeveral(const Call& call) {
  Waiting waiting(call, {ObjectKind::AnyChannel});
  const long result = call.run();
  const bool isReady = static_cast<int>(result) > 0;
  if (waiting.end()) waiting.report(isReady ? FirstReady(call) : Object{ObjectKind::AnyChannel}, !isReady);
  return result;
}

Object polled(const Call& call) {
  const auto* entry = call.at<const pollfd*>(0);
  while (entry->revents == 0 && entry + 1 < call.at<const pollfd*>(0) + call.at<nfds_t>(1)) ++entry;
  return objectOf(entry->fd, (entry->revents & POLLOUT) == 0);
}

Object selected(const Call& call) {
  for (const bool reads : {true, false}) {
    const auto* set = call.at<const fd_set*>(reads ? 1 : 2);
    for (int descriptor = 0; set != nullptr && descriptor < std::min(call.at<int>(0), FD_SETSIZE); ++descriptor) {
      if (FD_ISSET(descriptor, set)) return objectOf(descriptor, reads);
    }
  }
  return {};
}

/// epoll gives back the program's own data, and not a descriptor.
Object unknown(const Call& /*call*/) { return {ObjectKind::AnyChannel}; }

/// The same for the address that one end connects to and the one that the other is bound to.
Object listenerAt(const sockaddr* address, socklen_t size) {
  const auto* bytes = reinterpret_cast<const unsigned char*>(address);
  const bool isLocal = size > sizeof address->sa_family && address->sa_family == AF_UNIX;
  // Both kinds of internet address begin with their port.
  const std::size_t end = std::min<std::size_t>(size, isLocal ? sizeof(sockaddr_un) : offsetof(sockaddr_in, sin_addr));
  std::uint64_t id = 0;
  for (std::size_t i = sizeof address->sa_family; i < end; ++i) {
    if (isLocal && bytes[i] == 0 && i > sizeof address->sa_family) break;
    id = wire::mix(id, bytes[i]);
  }
  return {ObjectKind::Listener, id};
}

long onConnect(const Call& call) {
  if (const auto* address = call.at<const sockaddr*>(1))
    wire::send(wire::Wake{listenerAt(address, call.at<socklen_t>(2))});
  return onDescriptor<Use::Writes>(call);
}

long onAccept(const Call& call) {
  Waiting waiting(call, {ObjectKind::Descriptor, static_cast<std::uint64_t>(call.at<int>(0))});
  const long result = call.run();
  if (!waiting.end()) return result;
  sockaddr_storage storage{};
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  const bool isBound = wire::systemCall(SYS_getsockname, call.at<int>(0), address, &size) == 0;
  waiting.report(isBound ? listenerAt(address, size) : Object());
  return result;
}

long onSocketPair(const Call& call) {
  const long result = call.run();
  const int* ends = call.at<const int*>(3);
  if (static_cast<int>(result) == 0)
    wire::send(wire::SocketPair{{objectOf(ends[0], true).id, objectOf(ends[1], true).id}});
  return result;
}

}  // namespace

INTERPOSE(read, onDescriptor<Use::Reads>)
INTERPOSE(__read_chk, onDescriptor<Use::Reads>)
INTERPOSE(readv, onDescriptor<Use::Reads>)
INTERPOSE(pread, onDescriptor<Use::Reads>)
INTERPOSE(pread64, onDescriptor<Use::Reads>)
INTERPOSE(__pread_chk, onDescriptor<Use::Reads>)
INTERPOSE(__pread64_chk, onDescriptor<Use::Reads>)
INTERPOSE(preadv, onDescriptor<Use::Reads>)
INTERPOSE(preadv64, onDescriptor<Use::Reads>)
INTERPOSE_SINCE("2.26", isRecordingWaits(), preadv2, onDescriptor<Use::Reads>)
INTERPOSE_SINCE("2.26", isRecordingWaits(), preadv64v2, onDescriptor<Use::Reads>)
INTERPOSE_SINCE("2.27", isRecordingWaits(), copy_file_range, onDescriptor<Use::Reads>)
INTERPOSE(splice, onDescriptor<Use::Reads>)
INTERPOSE(recvmmsg, onDescriptor<Use::Reads>)
INTERPOSE(recv, onDescriptor<Use::Reads>)
INTERPOSE(__recv_chk, onDescriptor<Use::Reads>)
INTERPOSE(recvfrom, onDescriptor<Use::Reads>)
INTERPOSE(__recvfrom_chk, onDescriptor<Use::Reads>)
INTERPOSE(recvmsg, onDescriptor<Use::Reads>)
INTERPOSE(eventfd_read, onDescriptor<Use::Reads>)
INTERPOSE(write, onDescriptor<Use::Writes>)
INTERPOSE(writev, onDescriptor<Use::Writes>)
INTERPOSE(pwrite, onDescriptor<Use::Writes>)
INTERPOSE(pwrite64, onDescriptor<Use::Writes>)
INTERPOSE(pwritev, onDescriptor<Use::Writes>)
INTERPOSE(pwritev64, onDescriptor<Use::Writes>)
INTERPOSE_SINCE("2.26", isRecordingWaits(), pwritev2, onDescriptor<Use::Writes>)
INTERPOSE_SINCE("2.26", isRecordingWaits(), pwritev64v2, onDescriptor<Use::Writes>)
INTERPOSE(sendmmsg, onDescriptor<Use::Writes>)
INTERPOSE(sendfile64, onDescriptor<Use::Writes>)
INTERPOSE(send, onDescriptor<Use::Writes>)
INTERPOSE(sendto, onDescriptor<Use::Writes>)
INTERPOSE(sendmsg, onDescriptor<Use::Writes>)
INTERPOSE(sendfile, onDescriptor<Use::Writes>)
INTERPOSE(eventfd_write, onDescriptor<Use::Writes>)
INTERPOSE(fsync, onDescriptor<Use::Writes>)
INTERPOSE(fdatasync, onDescriptor<Use::Writes>)
INTERPOSE(flock, onDescriptor<Use::Writes>)
INTERPOSE(syncfs, onDescriptor<Use::Writes>)
INTERPOSE(lockf, onDescriptor<Use::Writes>)
INTERPOSE(lockf64, onDescriptor<Use::Writes>)
INTERPOSE_IF(waitsForFileLock(b), fcntl, onDescriptor<Use::Writes>)
INTERPOSE_SINCE("2.28", waitsForFileLock(b), fcntl64, onDescriptor<Use::Writes>)
INTERPOSE(dup2, onDuplicate)
INTERPOSE(dup3, onDuplicate)
INTERPOSE(close, onDescriptor<Use::Closes>)

INTERPOSE(open, onOpen<false>)
INTERPOSE(open64, onOpen<false>)
INTERPOSE(__open_2, onOpen<false>)
INTERPOSE(__open64_2, onOpen<false>)
INTERPOSE(openat, onOpen<false>)
INTERPOSE(openat64, onOpen<false>)
INTERPOSE(fopen, onOpen<true>)
INTERPOSE(fopen64, onOpen<true>)

INTERPOSE_IF(mustRead(d, b, c), fread, (onStream<Use::Reads, 3>))
INTERPOSE_IF(mustRead(d, b, c), fread_unlocked, (onStream<Use::Reads, 3>))
INTERPOSE_IF(mustRead(e, c, d), __fread_chk, (onStream<Use::Reads, 4>))
INTERPOSE_IF(mustRead(e, c, d), __fread_unlocked_chk, (onStream<Use::Reads, 4>))
INTERPOSE_IF(mustRead(a), getc, (onStream<Use::Reads, 0>))
INTERPOSE_IF(mustRead(a), fgetc, (onStream<Use::Reads, 0>))
INTERPOSE_IF(mustRead(a), __uflow, (onStream<Use::Reads, 0>))
INTERPOSE_IF(mustRead(d), __fgets_chk, (onStream<Use::Reads, 3>))
INTERPOSE_IF(mustRead(c), fgets, (onStream<Use::Reads, 2>))
INTERPOSE_IF(mustRead(c), getline, (onStream<Use::Reads, 2>))
INTERPOSE_IF(mustRead(d), getdelim, (onStream<Use::Reads, 3>))
INTERPOSE_IF(mustRead(d), __getdelim, (onStream<Use::Reads, 3>))
INTERPOSE_IF(mustWrite(d, b, c), fwrite, (onStream<Use::Writes, 3>))
INTERPOSE_IF(mustWrite(d, b, c), fwrite_unlocked, (onStream<Use::Writes, 3>))
INTERPOSE_IF(mustFlush(a), fflush, (onStream<Use::Writes, 0>))
INTERPOSE_IF(a != 0 && isRecordingWaits(), fclose, (onStream<Use::Closes, 0>))

INTERPOSE(poll, onSeveral<polled>)
INTERPOSE(__poll_chk, onSeveral<polled>)
INTERPOSE(ppoll, onSeveral<polled>)
INTERPOSE(__ppoll_chk, onSeveral<polled>)
INTERPOSE(select, onSeveral<selected>)
INTERPOSE(pselect, onSeveral<selected>)
INTERPOSE(epoll_wait, onSeveral<unknown>)
INTERPOSE(epoll_pwait, onSeveral<unknown>)

INTERPOSE_SINCE("2.35", isRecordingWaits(), epoll_pwait2, onSeveral<unknown>)
INTERPOSE(socketpair, onSocketPair)
INTERPOSE(connect, onConnect)
INTERPOSE(accept, onAccept)
INTERPOSE(accept4, onAccept)

}  // namespace kernlane::preload
