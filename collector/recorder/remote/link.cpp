#include "collector/recorder/remote/link.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>

#include "model/records/error.h"
#include "model/system/subprocess.h"

namespace kernlane::remote {
namespace {

constexpr std::size_t kHeaderSize = 1 + sizeof(std::uint32_t);
constexpr std::size_t kLargestPacket = 16 << 20;

}  // namespace

std::string packed(Packet type, std::string_view bytes) {
  const auto size = static_cast<std::uint32_t>(bytes.size());
  return std::string(1, static_cast<char>(type))
      .append(reinterpret_cast<const char*>(&size), sizeof size)
      .append(bytes);
}

void writeSome(int to, std::string& bytes) {
  const ssize_t count = bytes.empty() ? 0 : write(to, bytes.data(), bytes.size());
  bytes.erase(0, count >= 0 ? count : errno == EAGAIN ? 0 : bytes.size());
}

std::string readSome(int from) {
  std::string bytes(256 << 10, '\0');
  bytes.resize(std::max<ssize_t>(0, TEMP_FAILURE_RETRY(read(from, bytes.data(), bytes.size()))));
  return bytes;
}

bool PacketReader::fill(int from) {
  const std::string bytes = readSome(from);
  pending_ += bytes;
  if (const std::size_t at = awaitsGreeting_ ? pending_.find(kGreeting) : std::string::npos; at != std::string::npos) {
    pending_.erase(0, at + kGreeting.size());
    awaitsGreeting_ = false;
  }
  return !bytes.empty() && pending_.size() < kLargestPacket;
}

std::optional<std::pair<Packet, std::string>> PacketReader::next() {
  std::uint32_t size = 0;
  if (awaitsGreeting_ || pending_.size() < kHeaderSize) return std::nullopt;
  std::memcpy(&size, pending_.data() + 1, sizeof size);
  if (pending_.size() < kHeaderSize + size) return std::nullopt;
  std::pair packet(static_cast<Packet>(pending_[0]), pending_.substr(kHeaderSize, size));
  pending_.erase(0, kHeaderSize + size);
  return packet;
}

PipedChild::PipedChild(const std::vector<std::string>& command, bool sharesTerminal) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  std::vector<recorder::FileDescriptor> theirs;
  for (int stream = 0; recorder::FileDescriptor* ours : {&input, &output, &errors}) {
    int ends[2] = {-1, -1};
    if ((ours == &errors && sharesTerminal) || pipe2(ends, O_CLOEXEC) != 0) continue;
    *ours = recorder::FileDescriptor(ends[stream == 0 ? 1 : 0]);
    posix_spawn_file_actions_adddup2(&files, theirs.emplace_back(ends[stream == 0 ? 0 : 1]).get(), stream);
    ++stream;
  }
  fcntl(input.get(), F_SETFL, O_NONBLOCK);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, sharesTerminal ? 0 : POSIX_SPAWN_SETPGROUP);
  const int error =
      posix_spawnp(&pid, command[0].c_str(), &files, &attributes, argumentVector(command).data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) throw Error("cannot run {}: {}", command[0], std::strerror(error));
  // Only now, so that the child does not inherit it.
  std::signal(SIGPIPE, SIG_IGN);
}

int PipedChild::wait() const {
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
  return exitStatusFor(status);
}

}  // namespace kernlane::remote
