// usage: model_bench FOLDER, where FOLDER holds N.klane for each size.
#include <benchmark/benchmark.h>

#include <malloc.h>

#include <fstream>
#include <future>

#include "model/import/load_trace.h"
#include "model/reports/reports.h"

namespace {

using namespace kernlane;

std::filesystem::path folder;

/// A figure of this process's memory, in bytes.
double memory(std::string_view key) {
  std::ifstream status("/proc/self/status");
  double kibibytes = 0;
  for (std::string word; status >> word && word != key;) {
  }
  status >> kibibytes;
  return kibibytes * 1024;
}

void wholeAnalysis(benchmark::State& state) {
  const TracePtr trace = loadTrace({folder / (std::to_string(state.range()) + ".klane")});
  // What loading freed must not hide what the analysis takes.
  malloc_trim(0);
  std::ofstream("/proc/self/clear_refs") << "5";  // resets the peak
  const double loaded = memory("VmRSS:");
  while (state.KeepRunning()) {
    const Analysis analysis(trace);
    std::future<Table> gaps = std::async(std::launch::async, gapsReport, std::cref(analysis));
    std::future<Table> threads = std::async(std::launch::async, threadsReport, std::cref(analysis));
    for (const auto report : {verdictReport, findingsReport, stepsReport, criticalPathReport})
      benchmark::DoNotOptimize(report(analysis));
    benchmark::DoNotOptimize(gaps.get().rows + threads.get().rows);
  }
  state.counters["bytes_per_event"] = (memory("VmHWM:") - loaded) / static_cast<double>(trace->eventCount());
  state.SetComplexityN(state.range());
}

BENCHMARK(wholeAnalysis)
    ->Arg(1'000'000)
    ->Arg(3'000'000)
    ->Arg(10'000'000)
    ->UseRealTime()
    ->Unit(benchmark::kMillisecond)
    ->Complexity(benchmark::oN);

}  // namespace

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (argc != 2) return 2;
  folder = argv[1];
  benchmark::RunSpecifiedBenchmarks();
}
