#include "model/records/metrics.h"

#include <absl/strings/str_split.h>

#include <set>

#include "model/records/error.h"

namespace kernlane {
namespace {

using Terms = std::vector<std::pair<std::string, double>>;

constexpr const char* kDuration = "gpu__time_duration.sum";
constexpr std::array kCeilings{"sm__sass_thread_inst_executed_op_ffma_pred_on.sum.peak_sustained",
                               "sm__cycles_elapsed.avg.per_second", "dram__bytes.sum.peak_sustained",
                               "dram__cycles_elapsed.avg.per_second"};

Terms operations(std::string_view precisions) {
  Terms terms;
  for (const char precision : precisions) {
    for (const auto& [operation, weight] : {std::pair("add", 1), {"mul", 1}, {"fma", 2}}) {
      terms.emplace_back(fmt::format("smsp__sass_thread_inst_executed_op_{}{}_pred_on.sum", precision, operation),
                         weight);
    }
  }
  return terms;
}

Terms withTensorOperations(Terms terms) {
  for (const char* type : {"fp16", "bf16_dst_fp32", "tf32_dst_fp32", "fp64", "fp8"})
    terms.emplace_back(fmt::format("sm__ops_path_tensor_src_{}.sum", type), 1);
  return terms;
}

Terms share(const std::string& percentage) { return {{percentage, 0.01}}; }
Terms stall(const char* reason) {
  return share(fmt::format("smsp__warp_issue_stalled_{}_per_warp_active.pct", reason));
}

}  // namespace

std::span<const Metric> allMetrics() {
  static const std::vector<Metric> metrics{
      {"achieved_occupancy", "Active warps over the most that an SM holds",
       share("sm__warps_active.avg.pct_of_peak_sustained_active")},
      {"flop_count_sp", "Single-precision operations; a multiply-add counts as two", operations("f")},
      {"flop_count_dp", "Double-precision operations", operations("d")},
      {"flop_count_hp", "Half-precision instructions; a multiply-add counts as two", operations("h")},
      {"tensor_ops", "Floating-point operations on tensor cores", withTensorOperations({}), false, true},
      {"gflops", "All of those, in billions a second", withTensorOperations(operations("fdh")), true, true},
      {"dram_bytes", "Bytes to and from device memory", {{"dram__bytes.sum", 1}}},
      {"dram_read_bytes",
       "Bytes read from device memory",
       {{"dram__bytes_read.sum", 1}, {"dram__bytes_op_read.sum", 1}},
       false,
       true},
      {"dram_write_bytes",
       "Bytes written to device memory",
       {{"dram__bytes_write.sum", 1}, {"dram__bytes_op_write.sum", 1}},
       false,
       true},
      {"dram_throughput", "GB/s to and from device memory", {{"dram__bytes.sum", 1}}, true},
      {"dram_read_throughput", "GB/s read", {{"dram__bytes_read.sum", 1}, {"dram__bytes_op_read.sum", 1}}, true, true},
      {"dram_write_throughput",
       "GB/s written",
       {{"dram__bytes_write.sum", 1}, {"dram__bytes_op_write.sum", 1}},
       true,
       true},
      {"compute_utilization", "The busiest unit of the SMs, as a share of its peak",
       share("sm__throughput.avg.pct_of_peak_sustained_elapsed")},
      {"memory_utilization", "The busiest part of the memory system, likewise",
       share("gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed")},
      {"sm_efficiency", "The share of the time in which an SM has work",
       share("smsp__cycles_active.avg.pct_of_peak_sustained_elapsed")},
      {"warp_execution_efficiency",
       "The share of a warp's lanes that are active",
       {{"smsp__thread_inst_executed_per_inst_executed.ratio", 1.0 / 32}}},
      {"tex_cache_hit_rate", "Hits in the L1 and texture cache", share("l1tex__t_sector_hit_rate.pct")},
      {"l2_hit_rate", "Hits in the L2 cache", share("lts__t_sector_hit_rate.pct")},
      {"stall_memory_dependency", "Warps waiting for memory", stall("long_scoreboard")},
      {"stall_exec_dependency", "Warps waiting for an earlier instruction", stall("wait")},
      {"stall_sync", "Warps waiting at a barrier", stall("barrier")},
      {"stall_pipe_busy", "Warps waiting for an arithmetic unit", stall("math_pipe_throttle")},
      {"stall_not_selected", "Warps that were ready while another ran", stall("not_selected")},
  };
  return metrics;
}

std::optional<double> Metric::valueFor(const Measurement& measurement) const {
  const auto& counters = measurement.counters;
  std::optional<double> sum;
  for (const auto& [counter, weight] : terms) {
    if (counters.contains(counter)) {
      sum = sum.value_or(0) + weight * counters.at(counter);
    } else if (!takesWhatThereIs || counter.starts_with("smsp__")) {  // every GPU has those, so they were not asked for
      return std::nullopt;
    }
  }
  if (!sum || !perNanosecond) return sum;
  return counters.contains(kDuration) && counters.at(kDuration) > 0 ? std::optional(*sum / counters.at(kDuration))
                                                                    : std::nullopt;
}

std::vector<std::string> countersFor(std::string_view list) {
  std::set<std::string> counters{kDuration};
  for (const std::string_view name : absl::StrSplit(list, ',')) {
    bool isKnown = name.find("__") != std::string_view::npos;
    if (isKnown) counters.emplace(name);
    for (const Metric& metric : allMetrics()) {
      if (name != "all" && name != metric.name) continue;
      isKnown = true;
      for (const auto& term : metric.terms)
        counters.insert((name == "all" || metric.takesWhatThereIs ? "?" : "") + term.first);
    }
    if (!isKnown) throw Error("there is no metric '{}': 'kernlane record --query-metrics' lists them", name);
    for (const char* ceiling : kCeilings) {
      if (name == "all") counters.insert(std::string("?") + ceiling);
    }
  }
  std::vector<std::string> wanted;
  std::ranges::copy_if(counters, std::back_inserter(wanted),
                       [&](const std::string& name) { return name[0] != '?' || !counters.contains(name.substr(1)); });
  return wanted;
}

std::optional<double> metricValue(const Measurement& measurement, std::string_view name) {
  return std::ranges::find(allMetrics(), name, &Metric::name)->valueFor(measurement);
}

std::optional<KernelLimit> limitOf(const Measurement& measurement) {
  constexpr double kBusy = 0.6;
  const std::optional<double> compute = metricValue(measurement, "compute_utilization");
  const std::optional<double> memory = metricValue(measurement, "memory_utilization");
  if (!compute || !memory) return std::nullopt;
  if (std::max(*compute, *memory) < kBusy)
    return KernelLimit{
        "latency",
        "Neither arithmetic nor memory is near its peak: give the GPU more blocks or more independent work, "
        "and see the stalls."};
  if (*compute >= *memory)
    return KernelLimit{"compute", "Do less arithmetic, use a lower precision, or use tensor cores."};
  return KernelLimit{"memory", "Move fewer bytes: fuse kernels, reuse data in shared memory, or use a narrower type."};
}

std::optional<std::pair<double, double>> ceilingsOf(const Measurement& measurement) {
  const auto& counters = measurement.counters;
  if (!std::ranges::all_of(kCeilings, [&](const char* name) { return counters.contains(name); })) return std::nullopt;
  return std::pair(2 * counters.at(kCeilings[0]) * counters.at(kCeilings[1]) / 1e9,
                   counters.at(kCeilings[2]) * counters.at(kCeilings[3]) / 1e9);
}

}  // namespace kernlane
