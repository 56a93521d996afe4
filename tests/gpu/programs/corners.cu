// Cases that a profiler can get wrong. usage: corners cycles | beside | idles | while | phases | newer | load
#include <cuda.h>
#include <cuda_profiler_api.h>
#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <string>
#include <thread>

__global__ void tick() {}

__device__ int roundsLeft = 10;

__global__ void count_down(cudaGraphConditionalHandle goOn) { cudaGraphSetConditional(goOn, --roundsLeft > 0); }

void launchTicks(int count, cudaStream_t stream) {
  for (int i = 0; i < count; ++i) tick<<<1, 32, 0, stream>>>();
}

cudaGraphExec_t instantiate(cudaGraph_t graph) {
  cudaGraphExec_t runnable = nullptr;
  cudaGraphInstantiate(&runnable, graph);
  return runnable;
}

/// A graph of three kernels, run once within each of twenty capture windows and once after each.
void startAndStopOverAGraph(cudaStream_t stream) {
  cudaGraph_t graph = nullptr;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  launchTicks(3, stream);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphExec_t runnable = instantiate(graph);
  for (int i = 0; i < 40; ++i) {
    i % 2 == 0 ? cudaProfilerStart() : cudaProfilerStop();
    cudaGraphLaunch(runnable, stream);
    cudaStreamSynchronize(stream);
  }
}

void launchAfterIdles(cudaStream_t stream) {
  for (int i = 0; i < 4; ++i) {
    sleep(1);
    launchTicks(50, stream);
  }
}

void runAWhileNode(cudaStream_t stream) {
  cudaGraph_t graph = nullptr;
  cudaGraphCreate(&graph, 0);
  cudaGraphNodeParams loop{cudaGraphNodeTypeConditional};
  cudaGraphConditionalHandleCreate(&loop.conditional.handle, graph, 1, cudaGraphCondAssignDefault);
  loop.conditional.type = cudaGraphCondTypeWhile;
  loop.conditional.size = 1;
  cudaGraphNode_t node = nullptr;
#if CUDART_VERSION >= 13000
  cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &loop);
#else
  cudaGraphAddNode(&node, graph, nullptr, 0, &loop);
#endif
  cudaStreamBeginCaptureToGraph(stream, loop.conditional.phGraph_out[0], nullptr, nullptr, 0,
                                cudaStreamCaptureModeGlobal);
  count_down<<<1, 1, 0, stream>>>(loop.conditional.handle);
  cudaStreamEndCapture(stream, nullptr);
  cudaGraphLaunch(instantiate(graph), stream);
}

__global__ void stream_through(float4* values) {
  float4& value = values[blockIdx.x * blockDim.x + threadIdx.x];
  value = {value.x + 1, value.y, value.z, value.w};
}

__global__ void spin(long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles;) {
  }
}

/// Twenty capture windows that open and close while another thread is in the middle of a call.
void startAndStopBesideAThread(cudaStream_t stream) {
  std::atomic<bool> done = false;
  std::thread worker([&] {
    while (!done) {
      spin<<<1, 32, 0, stream>>>(1'000'000);
      cudaStreamSynchronize(stream);
    }
  });
  for (int i = 0; i < 20; ++i) {
    usleep(20'000);
    cudaProfilerStart();
    nvtxRangePushA("window");
    usleep(20'000);
    nvtxRangePop();
    cudaProfilerStop();
  }
  done = true;
  worker.join();
}

/// Three stretches whose load is known: all of DRAM, one SM, and nothing.
void loadInPhases(cudaStream_t stream) {
  constexpr int kValues = 1 << 26;
  float4* values = nullptr;
  cudaMalloc(&values, kValues * sizeof(float4));
  const auto phase = [&](const char* name, auto work) {
    nvtxRangePushA(name);
    for (int i = 0; i < 200; ++i) work();
    cudaStreamSynchronize(stream);
    nvtxRangePop();
  };
  phase("memory", [&] { stream_through<<<kValues / 256, 256, 0, stream>>>(values); });
  phase("one SM", [&] { spin<<<1, 32, 0, stream>>>(1'000'000); });
  phase("idle", [] { usleep(500); });
}

template <class Function>
Function* driverCall(const char* name) {
  void* function = nullptr;
  cudaGetDriverEntryPointByVersion(name, &function, CUDART_VERSION, cudaEnableDefault);
  return reinterpret_cast<Function*>(function);
}
#define DRIVER(name) driverCall<decltype(name)>(#name)

/// A memory pool, a batch of copies, and a kernel that fills the 16 SMs of its green context.
void useNewerCalls(cudaStream_t stream) {
  constexpr size_t kPiece = 4096;
  char* pooled = nullptr;
  char* host = nullptr;
  cudaMallocAsync(&pooled, 100 << 20, stream);
  cudaMallocHost(&host, 16 * kPiece);
#if CUDART_VERSION >= 13000
  void *to[8], *from[8];
  size_t sizes[8], first = 0;
  for (int i = 0; i < 8; ++i) to[i] = pooled + 2 * i * kPiece, from[i] = host + 2 * i * kPiece, sizes[i] = kPiece;
  cudaMemcpyAttributes order{cudaMemcpySrcAccessOrderStream};
  cudaMemcpyBatchAsync(to, from, sizes, 8, &order, &first, 1, stream);
#endif
  cudaFreeAsync(pooled, stream);
  CUdevResource all, part;
  CUdevResourceDesc described;
  CUgreenCtx green;
  CUstream within;
  unsigned groups = 1;
  DRIVER(cuDeviceGetDevResource)(0, &all, CU_DEV_RESOURCE_TYPE_SM);
  DRIVER(cuDevSmResourceSplitByCount)(&part, &groups, &all, nullptr, 0, 16);
  DRIVER(cuDevResourceGenerateDesc)(&described, &part, 1);
  DRIVER(cuGreenCtxCreate)(&green, described, 0, CU_GREEN_CTX_DEFAULT_STREAM);
  DRIVER(cuGreenCtxStreamCreate)(&within, green, CU_STREAM_NON_BLOCKING, 0);
  for (int i = 0; i < 50; ++i) spin<<<16, 1024, 0, within>>>(1'000'000);
  cudaStreamSynchronize(within);
}

/// Launches, replays a graph and copies, from four threads, until its input ends.
void loadUntilTold() {
  std::atomic<bool> stop = false;
  std::thread threads[4];
  for (int number = 0; number < 4; ++number) {
    cudaStream_t stream = nullptr;
    cudaGraph_t graph = nullptr;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal);
    launchTicks(5, stream);
    cudaStreamEndCapture(stream, &graph);
    threads[number] = std::thread([&stop, number, stream, replay = instantiate(graph)] {
      char *there = nullptr, here[64];
      cudaMalloc(&there, sizeof here);
      while (!stop) {
        if (number == 0) cudaGraphLaunch(replay, stream);
        if (number == 1) cudaMemcpyAsync(here, there, sizeof here, cudaMemcpyDeviceToHost, stream);
        if (number > 1) launchTicks(1, stream);
      }
      if (cudaStreamSynchronize(stream) != cudaSuccess) std::puts("failed");
    });
  }
  std::puts("running");
  std::fflush(stdout);
  std::getchar();
  stop = true;
  for (std::thread& thread : threads) thread.join();
}

int main(int argc, char** argv) {
  const std::string mode = argc > 1 ? argv[1] : "";
  cudaStream_t stream = nullptr;
  cudaStreamCreate(&stream);
  if (mode == "cycles") startAndStopOverAGraph(stream);
  if (mode == "beside") startAndStopBesideAThread(stream);
  if (mode == "idles") launchAfterIdles(stream);
  if (mode == "while") runAWhileNode(stream);
  if (mode == "phases") loadInPhases(stream);
  if (mode == "load") loadUntilTold();
  if (mode == "newer") useNewerCalls(stream);
  cudaStreamSynchronize(stream);
  std::puts(cudaGetErrorName(cudaGetLastError()));
}
