// Waits for files, pipes, sockets and event counters. What is read or written is never looked at.
// The names that end in _chk or _2 are what _FORTIFY_SOURCE makes of the plain ones.

#include <netinet/in.h>
#include <poll.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <cstdio>

#include "collector/preload/waiting.h"

namespace kernlane::preload {
namespace {

enum class Use : std::uint8_t { Reads, Writes, Closes };

/// A file in the cache takes a few microseconds, and naming it costs as much again.
constexpr std::int64_t kShortestFileCall = 50'000;

/// Until when each descriptor is taken to be a file, which nobody waits at the other end of. That spares asking the
/// kernel at every call. It is brief, since not every way of closing one passes through here.
constexpr std::int64_t kTrustedFor = 1'000'000;
constinit std::array<std::atomic<std::int64_t>, 1024> isFileUntil{};

std::atomic<std::int64_t>& trustIn(int descriptor) {
  return isFileUntil[static_cast<unsigned>(descriptor) % isFileUntil.size()];
}

/// What a thread that reads or writes there may wait for.
Object objectOf(int descriptor, bool reads) {
  const int savedErrno = errno;
  struct stat status{};
  const bool exists = descriptor >= 0 && fstat(descriptor, &status) == 0;
  errno = savedErrno;
  if (!exists) return {};
  switch (status.st_mode & S_IFMT) {
    case S_IFIFO: return {reads ? ObjectKind::PipeData : ObjectKind::PipeRoom, status.st_ino};
    case S_IFSOCK: return {ObjectKind::Socket, status.st_ino};
    case 0: return {ObjectKind::EventCounter, static_cast<std::uint64_t>(descriptor)};
    default: return {ObjectKind::File, status.st_ino ^ status.st_dev << 40};
  }
}

/// Not inlined, so that only a call that was slow has the path on its stack.
[[gnu::noinline]] void reportWithPath(const Waiting& waiting, Object object, int descriptor) {
  if (object.kind != ObjectKind::File) return waiting.report(object);
  char link[32] = "/proc/self/fd/";
  std::to_chars(link + sizeof "/proc/self/fd", link + sizeof link - 1, descriptor);
  char path[512];
  const int savedErrno = errno;
  const ssize_t size = readlink(link, path, sizeof path);
  errno = savedErrno;
  waiting.report(object, false, {path, static_cast<std::size_t>(std::max<ssize_t>(size, 0))});
}

bool hasOtherEnd(Object object) { return object.kind != ObjectKind::None && object.kind != ObjectKind::File; }

void wakeOtherEnd(Object object, Use use) {
  if (object.kind == ObjectKind::PipeData) return wire::send(wire::Wake{{ObjectKind::PipeRoom, object.id}});
  if (object.kind == ObjectKind::PipeRoom) return wire::send(wire::Wake{{ObjectKind::PipeData, object.id}});
  if (use != Use::Reads && hasOtherEnd(object)) wire::send(wire::Wake{object});
}

[[gnu::noinline]] long useDescriptor(const Call& call, int descriptor, Use use) {
  Waiting waiting(call, {ObjectKind::Descriptor, static_cast<std::uint64_t>(descriptor)});
  std::atomic<std::int64_t>& trust = trustIn(descriptor);
  const bool isTrusted = use != Use::Closes && waiting.began() < trust.load(std::memory_order_relaxed);
  const Object object = isTrusted ? Object{ObjectKind::File} : objectOf(descriptor, use == Use::Reads);
  const bool isFile = !hasOtherEnd(object);
  if (!isTrusted)
    trust.store(isFile && use != Use::Closes ? waiting.began() + kTrustedFor : 0, std::memory_order_relaxed);
  wakeOtherEnd(object, use);
  const long result = call.run();
  if (!waiting.end(isFile || use != Use::Reads ? kShortestFileCall : kShortestWait)) return result;
  use == Use::Closes
      ? waiting.report(object)
      : reportWithPath(waiting, isTrusted ? objectOf(descriptor, use == Use::Reads) : object, descriptor);
  return result;
}

template <Use How>
long onDescriptor(const Call& call) {
  return useDescriptor(call, call.at<int>(0), How);
}

const FILE* asStream(long argument) { return reinterpret_cast<const FILE*>(argument); }

template <Use How, std::size_t Position>
long onStream(const Call& call) {
  return useDescriptor(call, asStream(call.arguments[Position])->_fileno, How);
}

// A stream calls the kernel from within the C library, unseen, but only when its buffer will not do.
bool exceeds(long size, long count, const char* from, const char* to) {
  return static_cast<std::size_t>(size) * static_cast<std::size_t>(count) >
         static_cast<std::size_t>(std::max(to, from) - from);
}
bool mustRead(long stream, long size = 1, long count = 1) {
  return stream != 0 && recordsWaits &&
         exceeds(size, count, asStream(stream)->_IO_read_ptr, asStream(stream)->_IO_read_end);
}
bool mustWrite(long stream, long size, long count) {
  return stream != 0 && recordsWaits &&
         exceeds(size, count, asStream(stream)->_IO_write_ptr, asStream(stream)->_IO_write_end);
}

template <bool GivesAStream>
long onOpen(const Call& call) {
  Waiting waiting(call, {});
  const long result = call.run();
  if (!waiting.end(kShortestFileCall)) return result;
  const int descriptor = !GivesAStream ? static_cast<int>(result) : result != 0 ? asStream(result)->_fileno : -1;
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
  const int savedErrno = errno;
  const bool isBound = getsockname(call.at<int>(0), address, &size) == 0;
  errno = savedErrno;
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
INTERPOSE(send, onDescriptor<Use::Writes>)
INTERPOSE(sendto, onDescriptor<Use::Writes>)
INTERPOSE(sendmsg, onDescriptor<Use::Writes>)
INTERPOSE(sendfile, onDescriptor<Use::Writes>)
INTERPOSE(eventfd_write, onDescriptor<Use::Writes>)
INTERPOSE(fsync, onDescriptor<Use::Writes>)
INTERPOSE(fdatasync, onDescriptor<Use::Writes>)
INTERPOSE(flock, onDescriptor<Use::Writes>)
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
INTERPOSE_IF(a != 0 && recordsWaits, fflush, (onStream<Use::Writes, 0>))
INTERPOSE_IF(a != 0 && recordsWaits, fclose, (onStream<Use::Closes, 0>))

INTERPOSE(poll, onSeveral<polled>)
INTERPOSE(__poll_chk, onSeveral<polled>)
INTERPOSE(ppoll, onSeveral<polled>)
INTERPOSE(__ppoll_chk, onSeveral<polled>)
INTERPOSE(select, onSeveral<selected>)
INTERPOSE(pselect, onSeveral<selected>)
INTERPOSE(epoll_wait, onSeveral<unknown>)
INTERPOSE(epoll_pwait, onSeveral<unknown>)

INTERPOSE(socketpair, onSocketPair)
INTERPOSE(connect, onConnect)
INTERPOSE(accept, onAccept)
INTERPOSE(accept4, onAccept)

}  // namespace kernlane::preload
