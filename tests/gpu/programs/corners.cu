// Cases in which other profilers lose kernels. usage: corners cycles | idles | while | stopped
#include <cuda_profiler_api.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <string>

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

void timeLaunchesAfterAWindow(cudaStream_t stream) {
  constexpr int kLaunches = 200'000;
  cudaProfilerStart();
  launchTicks(100, stream);
  cudaStreamSynchronize(stream);
  cudaProfilerStop();
  const auto begin = std::chrono::steady_clock::now();
  launchTicks(kLaunches, stream);
  cudaStreamSynchronize(stream);
  std::printf("ns_per_launch %ld\n", (std::chrono::steady_clock::now() - begin) / std::chrono::nanoseconds(kLaunches));
}

int main(int argc, char** argv) {
  const std::string mode = argc > 1 ? argv[1] : "";
  cudaStream_t stream = nullptr;
  cudaStreamCreate(&stream);
  if (mode == "cycles") startAndStopOverAGraph(stream);
  if (mode == "idles") launchAfterIdles(stream);
  if (mode == "while") runAWhileNode(stream);
  if (mode == "stopped") timeLaunchesAfterAWindow(stream);
  cudaStreamSynchronize(stream);
  std::puts(cudaGetErrorName(cudaGetLastError()));
}
