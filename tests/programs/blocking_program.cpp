// Blocks once in each of the C library's less usual waits, until a thread named "waker" ends the wait.
#include <fcntl.h>
#include <pthread.h>
#include <sys/file.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <threads.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <fstream>
#include <functional>
#include <string>
#include <thread>

namespace {

/// Runs `wake` in another thread once this one has gone to sleep in `block`. That thread runs `prepare` first.
void blockUntil(
    const std::function<void()>& block, const std::function<void()>& wake,
    const std::function<void()>& prepare = [] {}) {
  std::atomic<bool> isPrepared = false;
  std::atomic<bool> isBlocking = false;
  const std::jthread waker([&] {
    pthread_setname_np(pthread_self(), "waker");
    prepare();
    isPrepared = true;
    for (std::string pid, name, state; !isBlocking || state != "S"; usleep(1000))
      std::ifstream("/proc/self/stat") >> pid >> name >> state;
    usleep(20'000);
    wake();
  });
  while (!isPrepared) sched_yield();
  isBlocking = true;
  block();
}

void useC11() {
  mtx_t lock;
  cnd_t condition;
  mtx_init(&lock, mtx_plain);
  cnd_init(&condition);
  blockUntil([&] { mtx_lock(&lock); }, [&] { mtx_unlock(&lock); }, [&] { mtx_lock(&lock); });
  blockUntil([&] { cnd_wait(&condition, &lock); }, [&] { cnd_signal(&condition); });
}

void useSystemV() {
  const int semaphores = semget(IPC_PRIVATE, 1, 0600);
  const auto add = [&](short amount) {
    sembuf change{0, amount, 0};
    semop(semaphores, &change, 1);
  };
  blockUntil([&] { add(-1); }, [&] { add(1); });
  semctl(semaphores, 0, IPC_RMID);

  const int queue = msgget(IPC_PRIVATE, 0600);
  std::array<long, 2> message{1, 0};
  blockUntil([&] { msgrcv(queue, message.data(), 1, 0, 0); }, [&] { msgsnd(queue, message.data(), 1, 0); });
  msgctl(queue, IPC_RMID, nullptr);
}

void useSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGUSR1);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  blockUntil([&] { sigwaitinfo(&signals, nullptr); }, [] { kill(getpid(), SIGUSR1); });
}

void useFileLocks() {
  const int mine = open("lock", O_CREAT | O_RDWR, 0600);
  const int theirs = open("lock", O_RDWR);
  flock(theirs, LOCK_EX);
  blockUntil([&] { flock(mine, LOCK_EX); }, [&] { flock(theirs, LOCK_UN); });
}

}  // namespace

int main() {
  useC11();
  useSystemV();
  useSignals();
  useFileLocks();
}
