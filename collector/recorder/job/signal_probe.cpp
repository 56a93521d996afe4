#include "collector/recorder/job/signal_probe.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <fstream>

#include "collector/recorder/system/procfs.h"
#include "model/records/error.h"
#include "model/records/time.h"

namespace kernlane::recorder {
namespace {

/// It answers at once unless it has been stopped, or the machine is swamped.
constexpr int kPatienceMilliseconds = 1000;
/// A delivery that the recorder has not matched by then went to the probe alone.
constexpr Duration kForgottenAfter = 2 * kSecond;
constexpr std::string_view kName = "signal-probe";

}  // namespace

SignalProbe::SignalProbe(const sigset_t& signals) {
  std::ifstream commandLine("/proc/self/cmdline");
  const std::span ownName(program_invocation_name, commandLine.ignore(INT32_MAX).gcount());
  int ends[2] = {-1, -1};
  const bool linked = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0;
  link_ = FileDescriptor(ends[0]);
  const FileDescriptor farEnd(ends[1]);
  if (linked) pid_ = static_cast<int>(syscall(SYS_clone, 0, 0, 0, 0, 0));  // as fork, but with no SIGCHLD
  if (pid_ < 0) throw Error("cannot start a process: {}", std::strerror(errno));
  if (pid_ > 0) return;
  link_ = FileDescriptor();
  // It must not hold the program's streams open.
  for (const int descriptor : procfs::descriptorsOf(getpid())) {
    if (descriptor != farEnd.get()) close(descriptor);
  }
  // Or `pkill kernlane` would reach both, and pass for a signal to the job.
  prctl(PR_SET_NAME, std::string(kName).c_str());
  std::ranges::fill(ownName, '\0');
  kName.copy(ownName.data(), ownName.size());
  watch(signals, farEnd.get());
}

void SignalProbe::watch(const sigset_t& signals, int link) {
  const int queue = signalfd(-1, &signals, SFD_NONBLOCK);
  const auto tell = [link](Delivery delivery) { send(link, &delivery, sizeof delivery, MSG_NOSIGNAL); };
  std::array<Delivery, 64> latest{};
  for (std::size_t count = 0;;) {
    pollfd news[] = {{queue, POLLIN, 0}, {link, POLLIN, 0}};
    poll(news, std::size(news), -1);
    for (signalfd_siginfo info{}; read(queue, &info, sizeof info) == sizeof info; ++count)
      latest[count % latest.size()] = {static_cast<int>(info.ssi_signo), static_cast<int>(info.ssi_pid), wire::now()};
    if (news[1].revents == 0) continue;
    if (char question = 0; read(link, &question, 1) != 1) _exit(0);
    std::for_each_n(latest.begin(), std::min(std::exchange(count, 0), latest.size()), tell);
    tell({});
  }
}

SignalProbe::~SignalProbe() {
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, __WCLONE);
}

bool SignalProbe::alsoGot(int number, int sender) {
  send(link_.get(), "?", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
  pollfd answer{link_.get(), POLLIN, 0};
  for (Delivery delivery; poll(&answer, 1, kPatienceMilliseconds) > 0 &&
                          read(link_.get(), &delivery, sizeof delivery) == sizeof delivery && delivery.number != 0;)
    deliveries_.push_back(delivery);
  std::erase_if(deliveries_, [now = wire::now()](const Delivery& old) { return now - old.time > kForgottenAfter; });
  const auto match = std::ranges::find_if(
      deliveries_, [&](const Delivery& delivery) { return delivery.number == number && delivery.sender == sender; });
  if (match == deliveries_.end()) return false;
  deliveries_.erase(match);
  return true;
}

}  // namespace kernlane::recorder
