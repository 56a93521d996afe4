// Plays both a CUDA program and its driver. Each argument is one thing to do; a number launches that many kernels.
#include <cupti_callbacks.h>
#include <dlfcn.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <functional>
#include <map>
#include <string>
#include <thread>

#include "tests/programs/fake_cupti.h"

namespace {

void launchMany(long count) {
  for (long i = 0; i < count; ++i) fake::launch("_Z4tickPf");
  fake::getDevice();
  fake::synchronise();
}

void launchFromThreads() {
  for (int i = 0; i < 300; ++i) std::thread(launchMany, 1).join();
}

[[gnu::always_inline]] inline void launchInlined() { fake::launch("_Z5innerv"); }

/// Its callers have frames of one size, so only their return addresses tell the stacks apart.
[[gnu::noinline]] void launchShared() {
  fake::launch("_Z6sharedv");
  fake::getDevice();
}

template <int kTimes>
[[gnu::noinline]] void callShared() {
  for (int i = 0; i < kTimes; ++i) launchShared();
  fake::getDevice();
}

void launchFromManyPlaces() {
  for (int i = 0; i < 100; ++i) {
    fake::launch("_Z5outerv");
    launchInlined();
    callShared<2>();
    callShared<3>();
  }
}

void takeSteps() {
  for (int step = 0; step < 30; ++step) {
    for (const char* kernel : {"_Z7forwardv", "_Z8backwardv", "_Z6updatev"}) fake::launch(kernel);
    usleep(20'000);
  }
}

[[gnu::always_inline]] inline void workFor(double seconds) {
  for (const std::clock_t end = std::clock() + std::lround(seconds * CLOCKS_PER_SEC); std::clock() < end;) {
    for (int i = 0; i < 100'000; ++i) asm volatile("");
  }
}

[[gnu::noinline]] void unpack() { workFor(0.014); }
[[gnu::noinline]] void resize() { workFor(0.007); }
[[gnu::noinline]] void prepareInput() {
  unpack();
  resize();
  asm volatile("");  // or the last call would be a jump
}
[[gnu::noinline]] void writeLog() { workFor(0.009); }

[[gnu::noinline]] void takeStepsOfTwoTasks() {
  for (int step = 0; step < 30; ++step) {
    prepareInput();
    fake::launch("_Z7forwardv");
    fake::synchronise();
    writeLog();
  }
}

/// As NCCL's proxy does, it looks at its flag only when a long wait times out.
void takeStepsBesideAWatcher() {
  std::atomic<bool> done = false;
  const std::jthread watcher([&] {
    while (!done) poll(nullptr, 0, 800);
  });
  takeStepsOfTwoTasks();
  done = true;
}

void forkAndExit() {
  if (fork() == 0) std::exit(0);
  wait(nullptr);
}

}  // namespace

int main(int argc, char** argv) {
  if (chdir("/") != 0) return 1;
  if (const char* injected = std::getenv("CUDA_INJECTION64_PATH"))
    reinterpret_cast<int (*)()>(dlsym(dlopen(injected, RTLD_NOW), "InitializeInjection"))();
  const std::map<std::string, std::function<void()>> actions{
      {"exit", [] { std::exit(3); }},
      {"_exit", [] { _exit(0); }},
      {"abort", std::abort},
      {"segfault", [] { raise(SIGSEGV); }},
      {"kill", [] { raise(SIGKILL); }},
      {"exec", [] { execlp("true", "true", nullptr); }},
      {"hang", [] { fake::launch("_Z10never_endsv", true); }},
      {"pause", pause},
      {"nap", [] { usleep(200'000); }},
      {"ready", [] { std::puts("ready"), std::fflush(stdout); }},
      {"context", fake::createContext},
      {"drop", [] { fake::dropRecords(12); }},
      {"start", [] { fake::callProfilerApi(true); }},
      {"stop", [] { fake::callProfilerApi(false); }},
      {"stuck", [] { fake::synchronise(true); }},
      {"stuck-beside", [] { std::thread(fake::synchronise, true).detach(); }},
      {"sampled",
       [] {
         fake::loadModule(std::getenv("CUBIN"));
         fake::launch("scale");
       }},
      {"unwatched",
       [] {
         while (fake::callsBackOnLaunches()) usleep(1000);
       }},
      {"takeover", fake::takeOver},
      {"subscribe", [] { cuptiSubscribe(nullptr, nullptr, nullptr); }},
      {"steps", takeSteps},
      {"tasks", takeStepsOfTwoTasks},
      {"watched", takeStepsBesideAWatcher},
      {"await", [turn = 0]() mutable { std::ifstream(std::getenv("AWAITED") + std::to_string(++turn)).get(); }},
      {"threads", launchFromThreads},
      {"places", launchFromManyPlaces},
      {"fork", forkAndExit}};
  for (int i = 1; i < argc; ++i)
    actions.contains(argv[i]) ? actions.at(argv[i])() : launchMany(std::strtol(argv[i], nullptr, 10));
}
