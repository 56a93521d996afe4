// Programs in several styles, with one fault each and no annotations. usage: styles NAME [fixed]
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <deque>
#include <future>
#include <map>
#include <string>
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

int main(int count, char** words) {
  const std::map<std::string, void (*)(bool)> programs{{"solver", solver}, {"server", server}, {"client", client}};
  programs.at(words[1])(count > 2);
}
