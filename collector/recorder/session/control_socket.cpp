#include "collector/recorder/session/control_socket.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <climits>
#include <fstream>
#include <set>

#include "collector/recorder/system/procfs.h"
#include "model/records/error.h"

namespace kernlane::control {
namespace {

using recorder::FileDescriptor;

constexpr std::size_t kLongestMessage = 2 * PATH_MAX;

/// Containers may share their sockets, and have the same pids.
std::string namePrefix() {
  struct stat pids{};
  stat("/proc/self/ns/pid", &pids);
  return fmt::format("kernlane-control-{}-", pids.st_ino);
}

/// `act` is bind or connect.
FileDescriptor socketOf(int pid, int flags, decltype(connect) act) {
  FileDescriptor link(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | flags, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::size_t size = (namePrefix() + std::to_string(pid)).copy(address.sun_path + 1, sizeof address.sun_path - 1);
  const bool works =
      act(link.get(), reinterpret_cast<const sockaddr*>(&address), offsetof(sockaddr_un, sun_path) + 1 + size) == 0;
  return works ? std::move(link) : FileDescriptor();
}

bool isOwnUser(const FileDescriptor& link) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return getsockopt(link.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
}

/// Nothing if it has not come yet; empty if it never will.
std::optional<std::string> receive(const FileDescriptor& link) {
  std::string message(kLongestMessage, '\0');
  const ssize_t size = TEMP_FAILURE_RETRY(recv(link.get(), message.data(), message.size(), 0));
  if (size < 0 && errno == EAGAIN) return std::nullopt;
  return message.substr(0, std::max<ssize_t>(size, 0));
}

void transmit(const FileDescriptor& link, char first, const std::string& rest) {
  send(link.get(), (first + rest).data(), rest.size() + 1, MSG_NOSIGNAL);
}

}  // namespace

void Request::answer(bool succeeded, const std::string& text) const { transmit(sender, succeeded ? '+' : '-', text); }

Server::Server() : socket_(socketOf(getpid(), SOCK_NONBLOCK, bind)) { listen(socket_.get(), SOMAXCONN); }

std::optional<Request> Server::next() {
  if (FileDescriptor link(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
      link && isOwnUser(link))
    silent_.push_back(std::move(link));
  for (auto link = silent_.begin(); link != silent_.end(); ++link) {
    const std::optional<std::string> message = receive(*link);
    if (!message) continue;
    FileDescriptor sender = std::move(*link);
    silent_.erase(link);
    if (message->empty()) break;
    return Request{static_cast<Verb>(message->front()), message->substr(1), std::move(sender)};
  }
  return std::nullopt;
}

std::string ask(int pid, Verb verb, const std::string& path) {
  FileDescriptor link;
  for (int ancestor = pid; ancestor > 0 && !(link = socketOf(ancestor, 0, connect));)
    ancestor = recorder::procfs::processStatus(ancestor).value_or(recorder::procfs::Status()).parent;
  if (!link) throw Error("process {} is not being recorded: 'kernlane control list' shows those that are", pid);
  if (!isOwnUser(link)) throw Error("that recording is another user's");
  const timeval patience{2, 0};  // a stopped recorder must not hold up the list
  if (verb == Verb::Ask) setsockopt(link.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  transmit(link, static_cast<char>(verb), path);
  const std::string answer = receive(link).value_or("");
  if (!answer.starts_with('+')) throw Error("{}", answer.empty() ? "the recorder gave no answer" : answer.substr(1));
  return answer.substr(1);
}

std::vector<int> findRecorders() {
  const std::string prefix = '@' + namePrefix();
  std::set<int> pids;
  std::ifstream sockets("/proc/net/unix");
  for (std::string word; sockets >> word;) {
    if (word.starts_with(prefix)) pids.insert(static_cast<int>(std::strtol(word.c_str() + prefix.size(), nullptr, 10)));
  }
  return {pids.begin(), pids.end()};
}

}  // namespace kernlane::control
