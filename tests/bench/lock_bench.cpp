// What recording costs a program that locks. Prints the nanoseconds of a lock and unlock that nobody contends for, and
// the seconds that four threads take over a queue with 10 microseconds of work an item.
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <mutex>
#include <thread>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;

template <class Work>
double secondsFor(Work work) {
  const Clock::time_point began = Clock::now();
  work();
  return std::chrono::duration<double>(Clock::now() - began).count();
}

void workOnItem() {
  for (const Clock::time_point end = Clock::now() + std::chrono::microseconds(10); Clock::now() < end;) {
  }
}

void runQueue() {
  constexpr int kItemsEach = 30'000;
  constexpr int kRoom = 8;
  std::mutex lock;
  std::condition_variable filled;
  std::condition_variable emptied;
  int items = 0;
  const auto run = [&](int change, std::condition_variable& awaited, std::condition_variable& signalled) {
    for (int i = 0; i < kItemsEach; ++i) {
      workOnItem();
      std::unique_lock held(lock);
      awaited.wait(held, [&] { return items + change >= 0 && items + change <= kRoom; });
      items += change;
      signalled.notify_one();
    }
  };
  std::vector<std::jthread> threads;
  for (int pair = 0; pair < 2; ++pair) {
    threads.emplace_back([&] { run(1, emptied, filled); });
    threads.emplace_back([&] { run(-1, filled, emptied); });
  }
}

}  // namespace

int main() {
  constexpr int kLocks = 20'000'000;
  const double queue = secondsFor(runQueue);
  std::mutex lock;
  const double locking = secondsFor([&] {
    for (int i = 0; i < kLocks; ++i) lock.lock(), lock.unlock();
  });
  std::printf("lock_ns %.2f queue_s %.4f\n", locking * 1e9 / kLocks, queue);
}
