#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include "collector/shared/wire/protocol.h"

namespace kernlane::wire {

struct SocketAddress {
  sockaddr_un address{AF_UNIX, {}};
  socklen_t size = offsetof(sockaddr_un, sun_path);

  /// The name must be shorter than `sun_path`. An abstract socket has no file, and belongs to one network namespace.
  SocketAddress(std::string_view name, bool isAbstract) {
    volatile char* to = address.sun_path + (isAbstract ? 1 : 0);  // A plain loop might be compiled to memcpy.
    for (const char letter : name) *to++ = letter;
    size += name.size() + 1;
  }
};

/// Leaves an offer in the recorder's queue of connections, with a segment's descriptor if there is one. It never waits,
/// and needs no C library.
inline bool sendOffer(std::string_view socketPath, const Offer& offer, int segment = -1) {
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof segment)] = {};
  const cmsghdr rights{CMSG_LEN(sizeof segment), SOL_SOCKET, SCM_RIGHTS};
  __builtin_memcpy(control, &rights, sizeof rights);
  __builtin_memcpy(control + CMSG_LEN(0), &segment, sizeof segment);
  iovec data{const_cast<Offer*>(&offer), sizeof offer};
  const msghdr message{
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = control, .msg_controllen = segment >= 0 ? sizeof control : 0};

  const long link = cpu::systemCall(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK);
  const auto connects = [&](const SocketAddress& to) {
    return cpu::systemCall(SYS_connect, link, reinterpret_cast<long>(&to.address), to.size) == 0;
  };
  const bool isSent = (connects({socketPath, true}) || connects({socketPath, false})) &&
                      cpu::systemCall(SYS_sendmsg, link, reinterpret_cast<long>(&message), MSG_NOSIGNAL) > 0;
  cpu::systemCall(SYS_close, link);
  return isSent;
}

}  // namespace kernlane::wire
