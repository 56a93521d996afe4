#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>

#include <fmt/format.h>

#include <csignal>
#include <map>

#include "collector/recorder/remote/link.h"
#include "collector/shared/wire/protocol.h"

namespace kernlane::remote {
namespace {

/// A file that grows wakes no poll.
constexpr int kMillisecondsBetweenLooks = 50;
/// What has outlived the job may write to its pipes for ever.
constexpr int kMaxTurnsAfterTheEnd = 100;

class Server {
 public:
  Server(std::filesystem::path folder, const std::vector<std::string>& command)
      : folder_(std::move(folder)), child_(command, false) {
    std::signal(SIGHUP, SIG_IGN);
    connected_ = writeAll(STDOUT_FILENO, kGreeting);
  }

  int run() {
    for (siginfo_t ended{}; waitid(P_PID, child_.pid, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 && ended.si_pid == 0;)
      relay(kMillisecondsBetweenLooks);
    for (int turns = 0; turns < kMaxTurnsAfterTheEnd && relay(0);) ++turns;
    const int status = child_.wait();
    tell(Packet::Status, std::to_string(status));
    while (connected_) hearClient();
    if (received_) std::filesystem::remove_all(folder_);
    return status;
  }

 private:
  void tell(Packet type, std::string_view bytes) {
    connected_ = connected_ && writeAll(STDOUT_FILENO, packed(type, bytes));
  }

  /// Returns whether anything was waiting.
  bool relay(int milliseconds) {
    pollfd sources[] = {{child_.output.get(), POLLIN, 0},
                        {child_.errors.get(), POLLIN, 0},
                        {connected_ ? STDIN_FILENO : -1, POLLIN, 0},
                        {input_.empty() ? -1 : child_.input.get(), POLLOUT, 0}};
    const bool any = poll(sources, std::size(sources), milliseconds) > 0;
    for (const auto& [source, pipe, type] :
         {std::tuple(sources[0], &child_.output, Packet::Output), {sources[1], &child_.errors, Packet::Errors}}) {
      if (source.revents == 0) continue;
      const std::string text = readSome(source.fd);
      text.empty() ? void(*pipe = recorder::FileDescriptor()) : tell(type, text);
    }
    if (sources[2].revents != 0) hearClient();
    feedProgram();
    sendTraces();
    return any;
  }

  void hearClient() {
    connected_ = packets_.fill(STDIN_FILENO);
    inputHasEnded_ |= !connected_;
    while (const auto packet = packets_.next()) {
      if (packet->first == Packet::Stop) kill(child_.pid, SIGTERM);
      if (packet->first == Packet::StopGroup) killpg(child_.pid, SIGTERM);
      if (packet->first == Packet::OutputClosed) child_.output = recorder::FileDescriptor();
      if (packet->first == Packet::ErrorsClosed) child_.errors = recorder::FileDescriptor();
      if (packet->first == Packet::Input) input_ += packet->second;
      inputHasEnded_ |= packet->first == Packet::Input && packet->second.empty();
      received_ |= packet->first == Packet::Received;
    }
  }

  void feedProgram() {
    const std::size_t before = input_.size();
    writeSome(child_.input.get(), input_);
    if (input_.size() < before) tell(Packet::InputTaken, std::to_string(before - input_.size()));
    if (inputHasEnded_ && input_.empty()) child_.input = recorder::FileDescriptor();
  }

  /// A launcher may start several ranks, and each writes a file of its own.
  void sendTraces() {
    for (const std::filesystem::path& path : std::filesystem::directory_iterator(folder_)) {
      recorder::FileDescriptor& file = files_[path];
      if (!file) file = recorder::FileDescriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC));
      for (std::string bytes; connected_ && !(bytes = readSome(file.get())).empty();) {
        tell(Packet::File, path.string());
        tell(Packet::Bytes, bytes);
      }
    }
  }

  std::filesystem::path folder_;
  PipedChild child_;
  PacketReader packets_{false};
  std::map<std::filesystem::path, recorder::FileDescriptor> files_;
  std::string input_;
  bool connected_ = true;
  bool inputHasEnded_ = false;
  bool received_ = false;
};

}  // namespace

int serve(const std::vector<std::string>& prefix, const std::filesystem::path& program,
          const std::vector<std::string>& arguments) {
  // Beside the installation, in the user's cache, which a cluster's nodes share.
  const std::filesystem::path folder =
      program.parent_path().parent_path().parent_path() / "traces" / fmt::format("{}-{}", std::time(nullptr), getpid());
  std::filesystem::create_directories(folder);
  std::vector<std::string> command = prefix;
  command.insert(command.end(), {program.string(), "record", "-o", (folder / "trace.klane").string()});
  command.insert(command.end(), arguments.begin(), arguments.end());
  return Server(folder, command).run();
}

}  // namespace kernlane::remote
