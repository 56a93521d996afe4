// Programs for the CPU sampler. usage: cpu_program split [ROUNDS] | stress | signal | reads | maps
#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <ctime>
#include <future>
#include <string>
#include <vector>

namespace {

[[gnu::always_inline]] inline void spin(long steps) {
  for (long i = 0; i < steps; ++i) asm volatile("pause");
}

}  // namespace

[[gnu::noinline]] void sixty() { spin(3'000'000); }
[[gnu::noinline]] void thirty() { spin(1'500'000); }
[[gnu::noinline]] void ten() { spin(500'000); }

namespace {

/// What hangs or breaks under samplers that unwind in a signal handler, or that use wall-clock signals.
bool stress() {
  std::vector<std::future<bool>> tasks;
  const auto repeat = [&](int times, bool (*step)()) {
    tasks.push_back(std::async(std::launch::async, [=] {
      bool fine = true;
      for (int i = 0; i < times; ++i) fine &= step();
      return fine;
    }));
  };
  repeat(300, [] { return dlclose(dlopen("libutil.so.1", RTLD_NOW)) == 0; });
  repeat(200'000, [] { return std::vector<std::string>(4, std::string(100, 'x')).size() == 4; });
  repeat(30, [] { return spin(10'000), poll(nullptr, 0, 1) == 0; });
  repeat(100, [] { return std::async(std::launch::async, [] { return spin(1000), true; }).get(); });
  repeat(20, [] {
    const pid_t child = fork();
    if (child == 0) spin(20'000), _exit(0);
    int status = 1;
    return waitpid(child, &status, 0) == child && status == 0;
  });
  bool fine = true;
  for (std::future<bool>& task : tasks) fine &= task.get();
  return fine;
}

}  // namespace

/// Nearly all of its time is the kernel's.
[[gnu::noinline]] void reads(double seconds) {
  static std::vector<char> buffer(8 << 20);
  const int zeros = open("/dev/zero", O_RDONLY);
  for (const double end = static_cast<double>(std::clock()) + seconds * CLOCKS_PER_SEC;
       static_cast<double>(std::clock()) < end;)
    std::ignore = read(zeros, buffer.data(), buffer.size());
}

/// Nearly all of its time is the operating system's.
[[gnu::noinline]] void mapsMemory() {
  constexpr std::size_t kBytes = 128 << 20;
  munmap(mmap(nullptr, kBytes, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0), kBytes);
}

[[gnu::noinline]] void computes() {
  for (const std::clock_t end = std::clock() + CLOCKS_PER_SEC / 100; std::clock() < end;) spin(10'000);
}

[[gnu::noinline]] void tidies() {
  for (const std::clock_t end = std::clock() + CLOCKS_PER_SEC / 100; std::clock() < end;) spin(20'000);
}

/// Succeeds if its handler sees its own signal, and no other.
bool keepsItsSignals() {
  static volatile std::sig_atomic_t seen = 0;
  std::signal(SIGURG, [](int) { seen = seen + 1; });
  sixty();
  std::raise(SIGURG);
  return seen == 1;
}

int main(int argc, char** argv) {
  if (argc > 1 && std::string(argv[1]) == "stress") return stress() ? 0 : 1;
  if (argc > 1 && std::string(argv[1]) == "signal") return keepsItsSignals() ? 0 : 1;
  if (argc > 1 && std::string(argv[1]) == "reads") return reads(0.5), 0;
  if (argc > 1 && std::string(argv[1]) == "maps") {
    for (int round = 0; round < 20; ++round) tidies(), mapsMemory(), computes();
    return 0;
  }
  for (int round = 0; round < (argc > 2 ? std::stoi(argv[2]) : 8); ++round) {
    sixty();
    thirty();
    ten();
  }
}
