#include "collector/recorder/listener.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <cerrno>
#include <cstring>
#include <random>

#include "model/records/error.h"

namespace kernlane::recorder {
namespace {

template <class Segment>
Mapping<Segment> mapSegment(const FileDescriptor& file) {
  struct stat status{};
  const int seals = fcntl(file.get(), F_GET_SEALS);
  if (fstat(file.get(), &status) != 0 || status.st_size != sizeof(Segment) || seals < 0 ||
      (seals & F_SEAL_SHRINK) == 0) {
    return nullptr;
  }
  void* memory = mmap(nullptr, sizeof(Segment), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, file.get(), 0);
  return Mapping<Segment>(memory == MAP_FAILED ? nullptr : static_cast<Segment*>(memory));
}

}  // namespace

Listener::Listener()
    : name_(fmt::format("kernlane-{}-{:x}", getpid(), std::random_device()())),
      socket_(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::size_t size = offsetof(sockaddr_un, sun_path) + 1 + name_.copy(address.sun_path + 1, name_.size());
  const int on = 1;
  if (setsockopt(socket_.get(), SOL_SOCKET, SO_PASSCRED, &on, sizeof on) != 0 ||
      bind(socket_.get(), reinterpret_cast<const sockaddr*>(&address), size) != 0) {
    throw Error("cannot make the collector's socket: {}", std::strerror(errno));
  }
}

std::optional<Arrival> Listener::next() {
  for (;;) {
    wire::Offer offer;
    iovec data{&offer, sizeof offer};
    alignas(cmsghdr) char control[CMSG_SPACE(sizeof(ucred)) + CMSG_LEN(sizeof(int))];  // room for one descriptor
    msghdr message{.msg_iov = &data, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
    const ssize_t size = recvmsg(socket_.get(), &message, MSG_CMSG_CLOEXEC);
    if (size < 0) return std::nullopt;

    ucred sender{};
    int received = -1;
    for (cmsghdr* part = CMSG_FIRSTHDR(&message); part != nullptr; part = CMSG_NXTHDR(&message, part)) {
      if (part->cmsg_type == SCM_CREDENTIALS) std::memcpy(&sender, CMSG_DATA(part), sizeof sender);
      if (part->cmsg_type == SCM_RIGHTS) std::memcpy(&received, CMSG_DATA(part), sizeof received);
    }
    const FileDescriptor segment(received);
    const bool isTrusted = sender.uid == getuid() || sender.uid == 0 || getuid() == 0;
    if (size != sizeof offer || sender.pid <= 0 || !isTrusted) continue;

    offer.hello.name[sizeof offer.hello.name - 1] = '\0';
    Arrival arrival{offer.hello, sender.pid};
    if (offer.kind == wire::SegmentKind::Ring) arrival.ring = mapSegment<wire::Ring>(segment);
    if (offer.kind == wire::SegmentKind::Activity) arrival.activity = mapSegment<wire::Activity>(segment);
    if (offer.kind == wire::SegmentKind::Samples) arrival.samples = mapSegment<wire::Samples>(segment);
    if (offer.kind == wire::SegmentKind::None) arrival.obstacle = offer.obstacle;
    if (arrival.ring || arrival.activity || arrival.samples || arrival.obstacle) return arrival;
  }
}

}  // namespace kernlane::recorder
