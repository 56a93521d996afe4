#include "collector/recorder/program.h"

#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <cerrno>
#include <cstring>

#include "collector/recorder/procfs.h"
#include "collector/recorder/record.h"

namespace kernlane::recorder {
namespace {

[[noreturn]] void becomeProgram(const std::vector<std::string>& command,
                                const std::map<std::string, std::string>& variables, int link) {
  char go = 0;
  if (read(link, &go, 1) != 1) _exit(kOwnFailure);
  for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  execvp(arguments[0], arguments.data());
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

Program::Program(const std::vector<std::string>& command, const std::map<std::string, std::string>& variables)
    : name_(command.at(0)) {
  sigset_t handled;
  sigemptyset(&handled);
  for (const int number : {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGPIPE, SIGXFSZ}) {
    sigaddset(&handled, number);
  }
  sigprocmask(SIG_BLOCK, &handled, &originalMask_);
  std::signal(SIGCHLD, SIG_DFL);  // if it were ignored, the program's status would be thrown away
  signals_ = FileDescriptor(signalfd(-1, &handled, SFD_CLOEXEC | SFD_NONBLOCK));
  prctl(PR_SET_CHILD_SUBREAPER, 1);

  int ends[2] = {-1, -1};
  const bool linked = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0;
  link_ = FileDescriptor(ends[0]);
  const FileDescriptor childEnd(ends[1]);
  pid_ = linked ? fork() : -1;
  if (pid_ < 0) throw Error("cannot start a process: {}", std::strerror(errno));
  if (pid_ > 0) return;
  link_ = FileDescriptor();
  sigprocmask(SIG_SETMASK, &originalMask_, nullptr);
  becomeProgram(command, variables, childEnd.get());
}

Program::~Program() {
  while (nextSignal()) {
  }
  sigprocmask(SIG_SETMASK, &originalMask_, nullptr);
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

std::optional<Program::Signal> Program::nextSignal() {
  signalfd_siginfo info{};
  while (read(signals_.get(), &info, sizeof info) == sizeof info) {
    const int number = static_cast<int>(info.ssi_signo);
    if (number != SIGCHLD && number != SIGPIPE && number != SIGXFSZ) return Signal{number, info.ssi_code == SI_KERNEL};
  }
  return std::nullopt;
}

bool Program::reap() {
  for (;;) {
    int status = 0;
    const int ended = waitpid(-1, &status, WNOHANG);
    if (ended <= 0) return ended == 0;
    if (ended == pid_ && !waitStatus_) waitStatus_ = status;
  }
}

void Program::signalAll(int number) const {
  for (const int pid : procfs::descendantsOf(getpid())) kill(pid, number);
}

std::string describeEnding(int waitStatus) {
  if (WIFSIGNALED(waitStatus)) return "killed by " + signalName(WTERMSIG(waitStatus));
  return fmt::format("exited with status {}", WEXITSTATUS(waitStatus));
}

int exitStatusFor(int waitStatus) {
  return WIFSIGNALED(waitStatus) ? 128 + WTERMSIG(waitStatus) : WEXITSTATUS(waitStatus);
}

}  // namespace kernlane::recorder
