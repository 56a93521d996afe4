// Does what breaks under a careless interposer, all at once. It exits 0 if all went as it would with none.
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <condition_variable>
#include <csignal>
#include <cstdio>
#include <future>
#include <mutex>
#include <tuple>
#include <vector>

#ifdef WITH_OLD_SYMBOLS
// The condition variable of 2002 is one pointer, so the present functions would write past it.
extern "C" int oldInit(void**, void*);
extern "C" int oldWait(void**, pthread_mutex_t*, const timespec*);
asm(".symver oldInit, pthread_cond_init@GLIBC_2.2.5; .symver oldWait, pthread_cond_timedwait@GLIBC_2.2.5");
#endif

namespace {

timespec soon() {
  timespec time{};
  clock_gettime(CLOCK_REALTIME, &time);
  time.tv_nsec += 1'000'000;
  return {time.tv_sec + time.tv_nsec / 1'000'000'000, time.tv_nsec % 1'000'000'000};
}

bool keepsErrno() {
  char byte = 0;
  const bool failsAsItShould =
      read(-1, &byte, 1) == -1 && errno == EBADF && open("/absent", O_RDONLY) == -1 && errno == ENOENT;
  errno = EDOM;
  std::array<char, 1> text{};
  FILE* inMemory = fmemopen(text.data(), text.size(), "r");
  errno = EDOM;
  const bool readsWithoutADescriptor = std::fread(&byte, 1, 1, inMemory) == 1 && errno == EDOM;
  std::fclose(inMemory);
  errno = EDOM;
  return failsAsItShould && readsWithoutADescriptor && poll(nullptr, 0, 1) == 0 && errno == EDOM;
}

bool timesOut() {
  sem_t never;
  sem_init(&never, 0, 0);
  const timespec limit = soon();
  std::mutex lock;
  std::unique_lock held(lock);
  return sem_timedwait(&never, &limit) == -1 && errno == ETIMEDOUT &&
         !std::condition_variable().wait_for(held, std::chrono::milliseconds(1), [] { return false; });
}

bool locksAgain() {
  pthread_mutex_t recursive = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
  const int first = pthread_mutex_lock(&recursive);
  const int second = pthread_mutex_lock(&recursive);
  pthread_mutex_unlock(&recursive);
  return first == 0 && second == 0 && pthread_mutex_unlock(&recursive) == 0;
}

/// A cancelled thread runs its destructors.
bool cancels() {
  struct State {
    std::array<int, 2> pipe{};
    std::atomic<bool> hasStarted = false;
    std::atomic<bool> hasUnwound = false;
  } state;
  std::ignore = pipe(state.pipe.data());
  const auto blockForEver = [](void* shared) -> void* {
    const std::unique_ptr<State, void (*)(State*)> guard(static_cast<State*>(shared),
                                                         [](State* own) { own->hasUnwound = true; });
    guard->hasStarted = true;
    char byte = 0;
    return read(guard->pipe[0], &byte, 1) < 0 ? shared : nullptr;
  };
  pthread_t thread{};
  pthread_create(&thread, nullptr, blockForEver, &state);
  while (!state.hasStarted) usleep(100);
  pthread_cancel(thread);
  void* result = nullptr;
  pthread_join(thread, &result);
  for (const int end : state.pipe) close(end);
  return result == PTHREAD_CANCELED && state.hasUnwound;
}

std::mutex contended;

bool contends() {
  static int turns = 0;
  const std::scoped_lock held(contended);
  const int before = turns++;
  usleep(20);
  return turns == before + 1;
}

/// Other threads hold locks meanwhile.
bool forks() {
  const pid_t child = fork();
  if (child == 0) _exit(poll(nullptr, 0, 1) == 0 ? 7 : 1);
  int status = 0;
  return TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child && WEXITSTATUS(status) == 7;
}

std::array<int, 2> selfPipe{};

/// The handler interrupts the very calls that it makes.
bool handlesSignals() {
  std::atomic<bool> done = false;
  std::thread interrupter([&, target = pthread_self()] {
    for (int i = 0; i < 20; ++i) pthread_kill(target, SIGUSR1), usleep(30);
    done = true;
  });
  std::array<char, 64> bytes{};
  std::size_t received = 0;
  while (!done || received == 0) {
    pollfd wanted{selfPipe[0], POLLIN};
    if (poll(&wanted, 1, 1) > 0) received += read(selfPipe[0], bytes.data(), bytes.size());
  }
  interrupter.join();
  return bytes[0] == '!';
}

bool usesOldSymbols() {
#ifdef WITH_OLD_SYMBOLS
  std::array<void*, 8> condition{};
  pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  const timespec limit = soon();
  oldInit(condition.data(), nullptr);
  pthread_mutex_lock(&lock);
  return oldWait(condition.data(), &lock, &limit) == ETIMEDOUT && condition == decltype(condition){condition[0]};
#else
  return true;
#endif
}

}  // namespace

int main() {
  std::ignore = pipe(selfPipe.data());
  struct sigaction action{};
  action.sa_handler = [](int) {
    const int savedErrno = errno;
    std::ignore = write(selfPipe[1], "!", 1);
    errno = savedErrno;
  };
  sigaction(SIGUSR1, &action, nullptr);
  const std::tuple<const char*, bool (*)(), int> checks[] = {
      {"errno", keepsErrno, 20},   {"timeouts", timesOut, 10},     {"recursion", locksAgain, 100},
      {"cancelling", cancels, 10}, {"locks", contends, 100},       {"locks", contends, 100},
      {"forks", forks, 5},         {"signals", handlesSignals, 5}, {"versions", usesOldSymbols, 2}};
  std::vector<std::future<bool>> tasks;
  for (const auto& [name, check, times] : checks) {
    tasks.push_back(std::async(std::launch::async, [name, check, times] {
      for (int i = 0; i < times; ++i) {
        if (!check()) return std::fprintf(stderr, "%s went wrong\n", name), false;
      }
      return true;
    }));
  }
  int failures = 0;
  for (std::future<bool>& task : tasks) failures += task.get() ? 0 : 1;
  return failures;
}
