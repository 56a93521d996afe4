// usage: model_bench FOLDER, where FOLDER holds N.klane for each size.
#include <benchmark/benchmark.h>

#include <future>
#include "model/import/load_trace.h"
#include "model/reports/reports.h"

namespace {

using namespace kernlane;

std::filesystem::path folder;

void wholeAnalysis(benchmark::State& state) {
  const TracePtr trace = loadTrace({folder / (std::to_string(state.range()) + ".klane")});
  while (state.KeepRunning()) {
    const Analysis analysis(trace);
    std::future<Table> gaps = std::async(std::launch::async, gapsReport, std::cref(analysis));
    std::future<Table> threads = std::async(std::launch::async, threadsReport, std::cref(analysis));
    for (const auto report : {findingsReport, criticalPathReport}) benchmark::DoNotOptimize(report(analysis));
    benchmark::DoNotOptimize(gaps.get().rows + threads.get().rows);
  }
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
