// Programs in several styles, with one fault each and no annotations. usage: styles NAME [fixed]
#include <semaphore.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <deque>
#include <future>
#include <map>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <thread>
#include <vector>

constexpr int kSide = 4096;

__global__ void smooth(const float* from, float* to, int repeats) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x == 0 || y == 0 || x == kSide - 1 || y == kSide - 1) return;
  const int i = y * kSide + x;
  float sum = from[i - 1] + from[i + 1] + from[i - kSide] + from[i + kSide];
  for (int r = 0; r < repeats; ++r) sum = fmaf(sum, 0.9999f, 0.001f);
  to[i] = sum / 4;
}

struct Grid {
  Grid() {
    for (float** each : {&from, &to}) cudaMalloc(each, sizeof(float) * kSide * kSide);
    cudaStreamCreate(&stream);
    step(1);
    cudaDeviceSynchronize();
    began = std::chrono::steady_clock::now();
  }
  ~Grid() {
    cudaDeviceSynchronize();
    printf("run_ns %.0f\n", std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - began).count());
  }
  void step(int repeats) {
    smooth<<<dim3(kSide / 32, kSide / 8), dim3(32, 8), 0, stream>>>(from, to, repeats);
    std::swap(from, to);
  }
  float* from = nullptr;
  float* to = nullptr;
  cudaStream_t stream = nullptr;
  std::chrono::steady_clock::time_point began;
};

__attribute__((noipa)) void write_snapshot(const std::vector<float>& values) {
  FILE* file = fopen("/dev/null", "w");
  for (const float value : values) fprintf(file, "%.7g\n", value + 0.123f);
  fclose(file);
}

// A solver that prints a slice as text every tenth iteration.
void solver(bool fixed) {
  std::vector<float> slice(200'000);
  Grid grid;
  for (int iteration = 1; iteration <= 300; ++iteration) {
    grid.step(2000);
    cudaMemcpy(slice.data(), grid.from, sizeof(float) * 16, cudaMemcpyDeviceToHost);
    if (iteration % 10 == 0 && !fixed) write_snapshot(slice);
  }
}

__attribute__((noipa)) double tokenise(int letters) {
  double hash = 1;
  for (int i = 0; i < letters; ++i) hash = std::sqrt(hash + i);
  return hash;
}

// A server that prepares each request in a task of its own, two ahead.
void server(bool fixed) {
  Grid grid;
  std::deque<std::future<double>> ahead;
  for (int request = 0; request < 120; ++request) {
    ahead.push_back(std::async(std::launch::async, tokenise, fixed ? 0 : 2'000'000));
    if (ahead.size() < 2) continue;
    ahead.front().get();
    ahead.pop_front();
    grid.step(4000);
    cudaStreamSynchronize(grid.stream);
  }
}

// A client that asks a helper process for each item, and that one dozes before it answers.
void client(bool fixed) {
  int ends[2];
  char byte = 0;
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
  if (fork() == 0) {
    close(ends[0]);
    while (recv(ends[1], &byte, 1, 0) == 1) {
      if (!fixed) usleep(6000);
      send(ends[1], &byte, 1, 0);
    }
    _exit(0);
  }
  {
    Grid grid;
    for (int item = 0; item < 100 && send(ends[0], &byte, 1, 0) == 1 && recv(ends[0], &byte, 1, 0) == 1; ++item)
      grid.step(4000);
  }
  close(ends[0]);
  wait(nullptr);
}

// Reads its input from a decompressor.
void unpacker(bool fixed) {
  if (system("test -e numbers.gz || { seq 12000000 >numbers; gzip -1 -k numbers; }") != 0) return;
  std::vector<char> chunk(1 << 20);
  Grid grid;
  FILE* input = popen(fixed ? "cat numbers" : "gzip -dc numbers.gz", "r");
  while (fread(chunk.data(), 1, chunk.size(), input) > 0) grid.step(2500);
  pclose(input);
}

__attribute__((noipa)) double balance_books(int entries) {
  double balance = 1;
  for (int i = 1; i < entries; ++i) balance = std::log(balance + i);
  return balance;
}

// Three threads take turns at the GPU and meet at a barrier. The last also keeps the books.
void lockstep(bool fixed) {
  Grid grid;
  std::mutex turn;
  pthread_barrier_t all;
  pthread_barrier_init(&all, nullptr, 3);
  std::vector<std::thread> threads;
  for (int rank = 0; rank < 3; ++rank) {
    threads.emplace_back([&, rank] {
      for (int round = 0; round < 80; ++round) {
        if (rank == 2 && !fixed) balance_books(500'000);
        turn.lock(), grid.step(1500), turn.unlock();
        cudaStreamSynchronize(grid.stream);
        pthread_barrier_wait(&all);
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
}

// Hands each result to a scribe, with room for two, and the scribe forces every one to the disk.
void journal(bool fixed) {
  const std::vector<char> entry(fixed ? 1 : 4 << 20, 'x');
  sem_t written, wanted;
  sem_init(&written, 0, 2), sem_init(&wanted, 0, 0);
  Grid grid;
  std::thread scribe([&] {
    for (int round = 0; round < 100; ++round, sem_post(&written)) {
      sem_wait(&wanted);
      FILE* file = fopen(fixed ? "/dev/null" : "journal.log", "w");
      fwrite(entry.data(), 1, entry.size(), file), fflush(file), fdatasync(fileno(file)), fclose(file);
    }
  });
  for (int round = 0; round < 100; ++round, sem_post(&wanted))
    sem_wait(&written), grid.step(3000), cudaStreamSynchronize(grid.stream);
  scribe.join();
}

// Looks a setting up for each launch, while a refresher recomputes it under the write lock.
void settings(bool fixed) {
  std::shared_mutex guard;
  std::atomic<bool> done = false;
  Grid grid;
  std::thread refresher([&] {
    for (; !done; std::this_thread::sleep_for(std::chrono::milliseconds(2))) {
      std::unique_lock writing(guard, std::defer_lock);
      if (!fixed) writing.lock();
      tokenise(1'500'000);
    }
  });
  for (int round = 0; round < 200; ++round) {
    std::shared_lock<std::shared_mutex>{guard}.unlock(), grid.step(2000), cudaStreamSynchronize(grid.stream);
  }
  done = true;
  refresher.join();
}

int main(int count, char** words) {
  const std::map<std::string, void (*)(bool)> programs{
      {"solver", solver},     {"server", server},   {"client", client},    {"unpacker", unpacker},
      {"lockstep", lockstep}, {"journal", journal}, {"settings", settings}};
  programs.at(words[1])(count > 2);
}
