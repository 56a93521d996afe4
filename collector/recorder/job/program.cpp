#include "collector/recorder/job/program.h"

#include <sys/socket.h>
#include <sys/wait.h>

#include <cerrno>
#include <cstring>

#include "model/system/subprocess.h"

namespace kernlane::recorder {
namespace {

[[noreturn]] void becomeProgram(const RecordOptions& options, const std::map<std::string, std::string>& variables,
                                int link) {
  char go = 0;
  if (read(link, &go, 1) != 1) _exit(kOwnFailure);
  for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
  if (options.directory.empty() || chdir(options.directory.c_str()) == 0)
    execvp(options.command[0].c_str(), argumentVector(options.command).data());
  const int error = errno;
  std::ignore = write(link, &error, sizeof error);
  _exit(kOwnFailure);
}

std::string signalName(int number) {
  static const std::map<int, const char*> names{{SIGHUP, "SIGHUP"},   {SIGINT, "SIGINT"},   {SIGQUIT, "SIGQUIT"},
                                                {SIGILL, "SIGILL"},   {SIGABRT, "SIGABRT"}, {SIGBUS, "SIGBUS"},
                                                {SIGFPE, "SIGFPE"},   {SIGKILL, "SIGKILL"}, {SIGSEGV, "SIGSEGV"},
                                                {SIGPIPE, "SIGPIPE"}, {SIGTERM, "SIGTERM"}};
  return names.contains(number) ? names.at(number) : fmt::format("signal {}", number);
}

}  // namespace

Program::Program(const RecordOptions& options, const std::map<std::string, std::string>& variables,
                 const Signals& signals)
    : name_(options.command.at(0)),
      descendants_(variables.at(wire::kSocketVariable)),
      releasesStreams_(!options.printsResults) {
  if (std::error_code absent; !options.directory.empty() && !std::filesystem::is_directory(options.directory, absent)) {
    throw Error("there is no directory {}", options.directory);
  }

  int ends[2] = {-1, -1};
  const bool linked = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0;
  link_ = FileDescriptor(ends[0]);
  const FileDescriptor childEnd(ends[1]);
  pid_ = linked ? fork() : -1;
  if (pid_ < 0) throw Error("cannot start a process: {}", std::strerror(errno));
  if (pid_ > 0) {
    descendants_.add(pid_);
    return;
  }
  link_ = FileDescriptor();
  signals.restore();
  becomeProgram(options, variables, childEnd.get());
}

void Program::start() {
  int error = 0;
  // The link closes, unread, when exec succeeds.
  if (write(link_.get(), "!", 1) == 1 && read(link_.get(), &error, sizeof error) <= 0) return;
  if (error != ENOENT) throw LaunchError(kNotExecutable, fmt::format("cannot run {}: {}", name_, std::strerror(error)));
  std::string hint;
  if (std::error_code ignored; std::filesystem::is_regular_file(name_, ignored)) {
    hint = name_.find('/') == std::string::npos ? fmt::format(" (for the one in this folder, write ./{})", name_)
                                                : " (the file is there, but its interpreter is not)";
  }
  throw LaunchError(kNotFound, fmt::format("program not found: {}{}", name_, hint));
}

bool Program::attend(Time now, MissedProcesses& missed) {
  constexpr Duration kSearchEvery = 250 * kMillisecond;
  constexpr Duration kSearchForOrphansEvery = 10 * kMillisecond;
  constexpr Duration kCheckStreamsEvery = 50 * kMillisecond;
  // As a container's first process, we are given orphans whether we want them or not.
  for (int status = 0, ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
    if (ended != pid_ || waitStatus_) continue;
    waitStatus_ = status;
    streams_.takeBack();
    nextSearch_ = now;
  }
  if (releasesStreams_ && now >= nextStreamCheck_) {
    const Time began = wire::now();
    streams_.releaseClosed(pid_, [this] { return processes(); });
    nextStreamCheck_ = nextTurn(began, kCheckStreamsEvery);
  }
  if (now < nextSearch_) return true;
  const Time began = wire::now();
  // A process may start another and end while the list is being read, so it takes two searches to find none.
  if (!descendants_.search() && waitStatus_ && !descendants_.search()) return false;
  descendants_.reportUnreached(missed);
  nextSearch_ = nextTurn(began, waitStatus_ ? kSearchForOrphansEvery : kSearchEvery);
  return true;
}

void Program::pass(const Signals::Signal& signal) const {
  // A program that has made a group of its own would, without us, have been the leader of this one.
  if (waitStatus_ || (signal.wentToGroup && getpgid(pid_) == getpgrp())) return;
  if (signal.value) {
    sigqueue(pid_, signal.number, *signal.value);
  } else {
    kill(pid_, signal.number);
  }
}

std::vector<int> Program::processes() {
  descendants_.search();
  return descendants_.pids();
}

std::string describeEnding(int waitStatus) {
  if (WIFSIGNALED(waitStatus)) return "killed by " + signalName(WTERMSIG(waitStatus));
  return fmt::format("exited with status {}", WEXITSTATUS(waitStatus));
}

}  // namespace kernlane::recorder
