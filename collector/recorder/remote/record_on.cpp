#include <fcntl.h>
#include <link.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <fstream>
#include <map>
#include <sstream>

#include "collector/recorder/remote/link.h"
#include "collector/recorder/trace/trace_file.h"
#include "model/records/error.h"
#include "model/system/ssh.h"
#include "model/system/subprocess.h"
#include "model/system/temporary_folder.h"

namespace kernlane::remote {
namespace {

namespace fs = std::filesystem;

constexpr const char* kFindFolder = R"(d="${XDG_CACHE_HOME:-$HOME/.cache}/kernlane/$1"; shift; )";

/// What the headless bundle holds, by its place there: this program, the libraries that it has loaded other than
/// glibc's, and the collector.
std::map<fs::path, fs::path> headlessFiles(const fs::path& installation) {
  std::map<fs::path, fs::path> files{{"bin/kernlane", installation / "bin/kernlane"}};
  for (const fs::path& library : fs::directory_iterator(installation / "lib/kernlane")) {
    if (fs::is_regular_file(library)) files["lib/kernlane" / library.filename()] = library;
    if (const fs::path forPlatform = library / "libkernlane-preload.so"; fs::is_regular_file(forPlatform))
      files[forPlatform.lexically_relative(installation)] = forPlatform;
  }
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t, void* list) {
        const fs::path library = info->dlpi_name;
        const std::string stem = library.filename().string().substr(0, library.filename().string().find(".so"));
        const bool isGlibc = std::ranges::count(std::array<std::string_view, 6>{"libc", "libm", "libdl", "librt",
                                                                                "libpthread", "ld-linux-x86-64"},
                                                stem) > 0;
        if (library.is_absolute() && !isGlibc)
          (*static_cast<std::map<fs::path, fs::path>*>(list))["lib/kernlane/deps" / library.filename()] = library;
        return 0;
      },
      &files);
  return files;
}

std::string fingerprintOf(const std::map<fs::path, fs::path>& files) {
  std::uint64_t hash = 0;
  for (const auto& [place, file] : files) {
    std::ostringstream bytes;
    bytes << std::ifstream(file, std::ios::binary).rdbuf();
    hash = XXH3_64bits_withSeed(bytes.view().data(), bytes.view().size(), hash);
  }
  return fmt::format("headless-{:016x}", hash);
}

std::string deploy(const std::string& host, const fs::path& installation) {
  const auto idle = [] {};
  const auto files = headlessFiles(installation);
  std::string name = fingerprintOf(files);
  if (ssh::run(ssh::command(host, kFindFolder + std::string(R"("$d/bin/kernlane" --version)"), {name}), idle) == 0)
    return name;
  writeAll(STDERR_FILENO, fmt::format("kernlane: copying Kernlane to {} (once)\n", host));
  const TemporaryFolder staging;
  for (const auto& [place, file] : files) {
    fs::create_directories(staging.path() / place.parent_path());
    fs::create_symlink(file, staging.path() / place);
  }
  const fs::path archive = staging.path() / "bundle.tar.gz";
  const char* unpack =
      R"(mkdir -p "$d.$$" && tar -xzf - -C "$d.$$" && rm -rf "$d" && mv "$d.$$" "$d" && "$d/bin/kernlane" --version)";
  if (runQuietly({"tar", "-chzf", archive, "-C", staging.path(), "bin", "lib"}, idle) != 0 ||
      ssh::run(ssh::command(host, kFindFolder + std::string(unpack), {name}), idle, archive) != 0) {
    throw Error(
        "Kernlane could not be installed on {}: it needs x86-64 Linux with glibc 2.28, tar, and room in ~/.cache",
        host);
  }
  return name;
}

class Client {
 public:
  Client(const Session& session, fs::path output)
      : session_(session),
        output_(std::move(output)),
        first_(std::make_unique<recorder::TraceFile>(output_, session.overwrite)) {}

  Outcome run(const std::vector<std::string>& command) {
    sigset_t stops;
    sigemptyset(&stops);
    for (const int number : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&stops, number);
    // ssh inherits the mask, so Ctrl+C stops the program and leaves the connection for the rest of the trace.
    sigprocmask(SIG_BLOCK, &stops, nullptr);
    const recorder::FileDescriptor signals(signalfd(-1, &stops, SFD_CLOEXEC));
    PipedChild ssh(command, true);
    while (!status_ && relay(ssh, signals.get())) {
    }
    const bool isWhole =
        status_ && std::ranges::all_of(files_, [](const auto& entry) { return entry.second->failure().empty(); });
    fcntl(ssh.input.get(), F_SETFL, 0);
    if (isWhole) writeAll(ssh.input.get(), unsent_ + packed(Packet::Received));
    ssh.input = recorder::FileDescriptor();
    ssh.wait();
    if (isWhole) return {*status_, hadCtrlC_ && *status_ == 128 + SIGTERM, !files_.empty()};
    if (files_.empty()) throw Error("the program could not be started on {}", session_.host);
    throw Error("{}. What had arrived is kept. The whole trace is at {}:{}",
                status_ ? "The trace could not be written here" : "The connection broke, and the program runs on",
                session_.host, files_.begin()->first);
  }

 private:
  /// False once the connection has closed. It never waits for the host to read, which may be waiting for us to.
  bool relay(const PipedChild& ssh, int signals) {
    constexpr std::int64_t kMaxInputInFlight = 4 << 20;  // fills a fast line between continents
    // Until the host has answered, the terminal is ssh's, for its prompts.
    const bool wantsInput = hasInput_ && current_ != nullptr && inputInFlight_ < kMaxInputInFlight;
    pollfd sources[] = {{ssh.output.get(), POLLIN, 0},
                        {signals, POLLIN, 0},
                        {wantsInput ? STDIN_FILENO : -1, POLLIN, 0},
                        {unsent_.empty() ? -1 : ssh.input.get(), POLLOUT, 0}};
    poll(sources, std::size(sources), -1);
    const bool isOpen = sources[0].revents == 0 || packets_.fill(ssh.output.get());
    while (const auto packet = packets_.next()) handle(packet->first, packet->second);
    if (signalfd_siginfo info{}; sources[1].revents != 0 && read(signals, &info, sizeof info) > 0) {
      hadCtrlC_ |= info.ssi_signo == SIGINT;
      unsent_ += packed(info.ssi_signo == SIGTERM ? Packet::Stop : Packet::StopGroup);
    }
    if (sources[2].revents != 0) {
      const std::string input = readSome(STDIN_FILENO);
      hasInput_ = !input.empty();
      inputInFlight_ += std::ssize(input);
      unsent_ += packed(Packet::Input, input);
    }
    writeSome(ssh.input.get(), unsent_);
    return isOpen;
  }

  void handle(Packet type, const std::string& bytes) {
    if (type == Packet::Output && !writeAll(STDOUT_FILENO, bytes)) unsent_ += packed(Packet::OutputClosed);
    if (type == Packet::Errors && !writeAll(STDERR_FILENO, bytes)) unsent_ += packed(Packet::ErrorsClosed);
    if (type == Packet::InputTaken) inputInFlight_ -= std::strtol(bytes.c_str(), nullptr, 10);
    if (type == Packet::Bytes && current_ != nullptr) current_->write(bytes);
    if (type == Packet::Status) status_ = static_cast<int>(std::strtol(bytes.c_str(), nullptr, 10));
    if (type != Packet::File) return;
    std::unique_ptr<recorder::TraceFile>& file = files_[bytes];
    // The first rank to be heard from takes the name that was asked for, and the others lie beside it.
    const std::string rank = fs::path(bytes).stem().extension().string();
    if (!file)
      file = first_ ? std::move(first_)
                    : std::make_unique<recorder::TraceFile>(fs::path(output_).replace_extension(rank + ".klane"),
                                                            session_.overwrite);
    current_ = file.get();
  }

  const Session& session_;
  fs::path output_;
  std::unique_ptr<recorder::TraceFile> first_;
  std::map<std::string, std::unique_ptr<recorder::TraceFile>> files_;
  recorder::TraceFile* current_ = nullptr;
  PacketReader packets_{true};
  std::optional<int> status_;
  std::string unsent_;
  std::int64_t inputInFlight_ = 0;
  bool hasInput_ = true;
  bool hadCtrlC_ = false;
};

}  // namespace

Outcome recordOn(const Session& session, const std::filesystem::path& installation) {
  Client client(session, session.output);
  std::vector<std::string> arguments{deploy(session.host, installation)};
  for (const std::string& word : session.prefix) arguments.push_back("--prefix=" + word);
  arguments.emplace_back("--");
  arguments.insert(arguments.end(), session.arguments.begin(), session.arguments.end());
  return client.run(
      ssh::command(session.host, kFindFolder + std::string(R"(exec "$d/bin/kernlane" serve "$@")"), arguments));
}

}  // namespace kernlane::remote
