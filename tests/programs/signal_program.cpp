// Counts the signals that it and its worker get. usage: signal_program SIGNAL [own-group]
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <string>
#include <thread>

namespace {

std::atomic<int>* counts = nullptr;
int role = 0;

}  // namespace

int main(int argc, char** argv) {
  counts =
      static_cast<std::atomic<int>*>(mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  if (argc > 2) setpgid(0, 0);
  std::signal(std::stoi(argv[1]), [](int) { ++counts[role]; });
  const pid_t worker = fork();
  role = worker == 0 ? 1 : 0;
  if (worker == 0) {
    std::puts("ready");
    std::fflush(stdout);
    for (;;) pause();
  }
  while (counts[0] == 0) usleep(1000);
  std::this_thread::sleep_for(std::chrono::milliseconds(300));  // for a second copy to come
  kill(worker, SIGKILL);
  wait(nullptr);
  std::fprintf(stderr, "program %d, worker %d\n", +counts[0], +counts[1]);
}
