// usage: churning_program threads|processes|deadlock|sleepers [COUNT]
// Programs that strain the recorder's tables, or that are still waiting when the recording ends.
#include <nvtx3/nvToolsExt.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <latch>
#include <map>
#include <mutex>
#include <string>
#include <thread>

namespace {

void sayReady() {
  std::puts("ready");
  std::fflush(stdout);
}

void markAndWait(const std::string& name) {
  nvtxRangePushA(name.c_str());
  usleep(100);
  nvtxRangePop();
}

/// Each round has a name of its own, which holds its thread's or its process's number.
void startThreads(int count) {
  for (int i = 0; i < count; ++i)
    std::thread([i] { markAndWait("thread " + std::to_string(i) + " " + std::to_string(syscall(SYS_gettid))); }).join();
}

void startProcesses(int count) {
  for (int i = 0; i < count; ++i) {
    if (fork() == 0) {
      markAndWait("process " + std::to_string(i) + " " + std::to_string(getpid()));
      _exit(0);
    }
    wait(nullptr);
  }
}

void deadlock(int) {
  static std::mutex first;
  static std::mutex second;
  static std::latch bothHeld(2);
  const auto take = [](std::mutex& one, std::mutex& other) {
    one.lock();
    bothHeld.arrive_and_wait();
    other.lock();
  };
  std::thread forwards([&] { take(first, second); });
  const std::jthread backwards([&] { take(second, first); });
  sayReady();
  forwards.join();
}

void leaveSleepers(int count) {
  static std::atomic<int> started = 0;
  for (int i = 0; i < count; ++i) {
    std::thread([] {
      ++started;
      pause();
    }).detach();
  }
  while (started < count) usleep(1000);
  usleep(500'000);
}

}  // namespace

int main(int count, char** arguments) {
  const std::map<std::string, void (*)(int)> programs{
      {"threads", startThreads}, {"processes", startProcesses}, {"deadlock", deadlock}, {"sleepers", leaveSleepers}};
  programs.at(arguments[1])(count > 2 ? std::stoi(arguments[2]) : 0);
}
