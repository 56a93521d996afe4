#include "collector/recorder/job/listener.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <random>

#include "collector/shared/wire/offer.h"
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

FileDescriptor listenAt(const wire::SocketAddress& at, int backlog) {
  FileDescriptor link(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const bool works = bind(link.get(), reinterpret_cast<const sockaddr*>(&at.address), at.size) == 0 &&
                     listen(link.get(), backlog) == 0;
  return works ? std::move(link) : FileDescriptor();
}

std::string newSocketPath() {
  const std::string name = fmt::format("/kernlane-{}-{:08x}", getpid(), std::random_device()());
  const std::string folder = wire::setting("TMPDIR");
  return (folder.starts_with('/') && folder.size() + name.size() + 2 <= sizeof(sockaddr_un::sun_path) ? folder
                                                                                                      : "/tmp") +
         name;
}

}  // namespace

Listener::Listener() : name_(newSocketPath()) {
  std::ifstream("/proc/sys/net/core/somaxconn") >> backlog_;
  abstractSocket_ = listenAt({name_, true}, backlog_);
  if (!abstractSocket_) throw Error("cannot make the collector's socket: {}", std::strerror(errno));
  fileSocket_ = listenAt({name_, false}, backlog_);
  // The children of root may become other users. Each sender's credentials are checked.
  if (fileSocket_ && getuid() == 0) chmod(name_.c_str(), DEFFILEMODE);
}

Listener::~Listener() {
  if (fileSocket_) unlink(name_.c_str());
}

std::vector<int> Listener::descriptors() const {
  std::vector<int> all{abstractSocket_.get(), fileSocket_.get()};
  for (const FileDescriptor& link : silent_) all.push_back(link.get());
  return all;
}

std::optional<Arrival> Listener::receive(FileDescriptor link) {
  ucred sender{};
  socklen_t senderSize = sizeof sender;
  getsockopt(link.get(), SOL_SOCKET, SO_PEERCRED, &sender, &senderSize);
  if (sender.pid <= 0 || (sender.uid != getuid() && sender.uid != 0 && getuid() != 0)) return std::nullopt;

  wire::Offer offer;
  iovec data{&offer, sizeof offer};
  alignas(cmsghdr) char control[CMSG_LEN(sizeof(int))];  // It has room for one descriptor.
  msghdr message{.msg_iov = &data, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
  const ssize_t size = recvmsg(link.get(), &message, MSG_CMSG_CLOEXEC);
  if (size < 0 && errno == EAGAIN) silent_.push_back(std::move(link));
  if (size < 0) return std::nullopt;
  int received = -1;
  if (const cmsghdr* part = CMSG_FIRSTHDR(&message); part != nullptr && part->cmsg_type == SCM_RIGHTS)
    std::memcpy(&received, CMSG_DATA(part), sizeof received);
  const FileDescriptor segment(received);
  if (size != sizeof offer) return std::nullopt;

  offer.hello.name[sizeof offer.hello.name - 1] = '\0';
  Arrival arrival{offer.hello, sender.pid};
  if (offer.kind == wire::SegmentKind::Ring) arrival.ring = mapSegment<wire::Ring>(segment);
  if (offer.kind == wire::SegmentKind::Activity) arrival.activity = mapSegment<wire::Activity>(segment);
  if (offer.kind == wire::SegmentKind::Samples) arrival.samples = mapSegment<wire::Samples>(segment);
  if (!arrival.ring && !arrival.activity && !arrival.samples)
    arrival.obstacle = offer.kind == wire::SegmentKind::None ? offer.obstacle : wire::Obstacle::NoResources;
  return arrival;
}

std::optional<Arrival> Listener::next() {
  for (;;) {
    FileDescriptor link;
    for (const FileDescriptor* socket : {&abstractSocket_, &fileSocket_}) {
      if (!link && *socket)
        link = FileDescriptor(accept4(socket->get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    }
    acceptedInARow_ = link ? acceptedInARow_ + 1 : 0;
    mayHaveOverflowed_ |= acceptedInARow_ > backlog_;
    // A process has spoken on one connection before it makes the next, so looking at the older ones now keeps its
    // order.
    if (link) silent_.push_back(std::move(link));
    std::vector<FileDescriptor> links = std::exchange(silent_, {});
    for (auto each = links.begin(); each != links.end(); ++each) {
      std::optional<Arrival> arrival = receive(std::move(*each));
      if (!arrival) continue;
      std::move(each + 1, links.end(), std::back_inserter(silent_));
      return arrival;
    }
    if (acceptedInARow_ == 0) return std::nullopt;
  }
}

}  // namespace kernlane::recorder
