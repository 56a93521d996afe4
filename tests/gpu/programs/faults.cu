// Small programs with one fault each, and the same programs with that fault fixed.
// usage: faults NAME [fixed]
// The part that matters is inside the NVTX range "run", and its time is printed.
#include <cuda_profiler_api.h>
#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <functional>
#include <map>
#include <string>
#include <thread>
#include <vector>

using Clock = std::chrono::steady_clock;

constexpr int kElements = 1 << 22;

__global__ void relax(float* y, int steps) {
  const int i = (blockIdx.x * blockDim.x + threadIdx.x) % kElements;
  float v = y[i];
  for (int s = 0; s < steps; ++s) v = fmaf(v, 0.999f, 1.0f);
  y[i] = v;
}

static float* device;

static void launch(int steps, cudaStream_t stream = nullptr) {
  relax<<<kElements / 256, 256, 0, stream>>>(device, steps);
}

static void computeFor(int microseconds) {
  for (const auto end = Clock::now() + std::chrono::microseconds(microseconds); Clock::now() < end;) {
  }
}

static void inRange(const char* name, const std::function<void()>& work) {
  nvtxRangePushA(name);
  work();
  nvtxRangePop();
}

static void timed(int rounds, const std::function<void()>& round) {
  cudaDeviceSynchronize();
  const auto begin = Clock::now();
  inRange("run", [&] {
    for (int r = 0; r < rounds; ++r) round();
    cudaDeviceSynchronize();
  });
  printf("run_ns %.0f\n", std::chrono::duration<double, std::nano>(Clock::now() - begin).count());
}

static const std::map<std::string, std::function<void(bool fixed)>> kPrograms{
    {"cpu-bound-thread",
     [](bool fixed) {
       timed(100, [&] {
         inRange("prepare", [&] { computeFor(fixed ? 0 : 5000); });
         launch(12000);
       });
     }},
    {"blocked-thread",
     [](bool fixed) {
       timed(40, [&] {
         if (!fixed) inRange("prepare", [] { usleep(13000); });
         launch(24000);
       });
     }},
    {"device-sync-in-loop",
     [](bool fixed) {
       timed(200, [&] {
         computeFor(1000);
         launch(10000);
         if (!fixed) cudaDeviceSynchronize();
       });
     }},
    {"allocation-in-loop",
     [](bool fixed) {
       timed(200, [&] {
         float* scratch = nullptr;
         if (!fixed) cudaMalloc(&scratch, 512 << 20);
         launch(6000);
         if (!fixed) cudaFree(scratch);
       });
     }},
    {"pageable-copy",
     [](bool fixed) {
       std::vector<float> host(kElements, 1);
       if (fixed) cudaHostRegister(host.data(), kElements * sizeof(float), cudaHostRegisterDefault);
       timed(100, [&] {
         cudaMemcpy(device, host.data(), kElements * sizeof(float), cudaMemcpyHostToDevice);
         launch(12000);
       });
     }},
    {"tiny-copies",
     [](bool fixed) {
       float values[100];
       timed(200, [&] {
         launch(6000);
         if (fixed) cudaMemcpy(values, device, sizeof values, cudaMemcpyDeviceToHost);
         for (int i = 0; i < 100 && !fixed; ++i)
           cudaMemcpy(values + i, device + i, sizeof(float), cudaMemcpyDeviceToHost);
       });
     }},
    {"partial-warps",
     [](bool fixed) {
       const int block = fixed ? 32 : 16;
       timed(100, [&] { relax<<<kElements / block, block>>>(device, 8000); });
     }},
    {"small-grid",  // the same number of threads, in too few blocks
     [](bool fixed) {
       const int block = fixed ? 256 : 1024;
       timed(100, [&] { relax<<<32 * 1024 / block, block>>>(device, 300000); });
     }},
    {"tiny-launches",
     [](bool fixed) {
       cudaStream_t stream;
       cudaStreamCreate(&stream);
       const auto launchMany = [&] {
         for (int i = 0; i < 200; ++i) relax<<<1, 32, 0, stream>>>(device, 1);
       };
       cudaGraph_t graph;
       cudaGraphExec_t replayable;
       cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
       inRange("captured", launchMany);
       cudaStreamEndCapture(stream, &graph);
       cudaGraphInstantiate(&replayable, graph, 0);
       timed(200, [&] { fixed ? static_cast<void>(cudaGraphLaunch(replayable, stream)) : launchMany(); });
     }},
    {"default-stream-serialisation",
     [](bool fixed) {
       cudaStream_t other;
       cudaStreamCreateWithFlags(&other, fixed ? cudaStreamNonBlocking : cudaStreamDefault);
       timed(100, [&] {
         relax<<<132, 32>>>(device, 400000);
         relax<<<132, 32, 0, other>>>(device + 132 * 32, 400000);
       });
     }},
    {"page-fault-storm",
     [](bool fixed) {
       cudaMallocManaged(&device, kElements * sizeof(float));
       timed(20, [&] {
         for (int i = 0; i < kElements; i += 1024) device[i] = 1;
#if CUDART_VERSION >= 13000
         if (fixed) cudaMemPrefetchAsync(device, kElements * sizeof(float), {cudaMemLocationTypeDevice, 0}, 0);
#else
         if (fixed) cudaMemPrefetchAsync(device, kElements * sizeof(float), 0);
#endif
         launch(12000);
         cudaStreamSynchronize(nullptr);
       });
     }},
    // No fault: bound by the GPU, with enough launches to fill its queue. "Fixed", its kernel is twice as fast.
    {"gpu-bound", [](bool fixed) { timed(3000, [&] { launch(fixed ? 2000 : 4000); }); }},
    // For comparing runs. "Fixed", its kernel has a tenth more to do.
    {"steady", [](bool slower) { timed(200, [&] { launch(slower ? 4400 : 4000), cudaStreamSynchronize(nullptr); }); }},
    {"profiler-api",  // 30 launches, 10 of them between the profiler's start and stop
     [](bool) {
       for (int part = 0; part < 3; ++part) {
         if (part == 1) cudaProfilerStart();
         timed(10, [] { launch(100); });
         if (part == 1) cudaProfilerStop();
       }
     }},
};

int main(int argc, char** argv) {
  if (argc < 2 || kPrograms.count(argv[1]) == 0) return 2;
  cudaMalloc(&device, kElements * sizeof(float));
  cudaMemset(device, 0, kElements * sizeof(float));
  launch(1);
  kPrograms.at(argv[1])(argc > 2);
  return cudaDeviceSynchronize() != cudaSuccess;
}
