#include "model/records/metrics.h"

#include <absl/strings/str_split.h>

#include <set>

#include "model/records/error.h"
#include "model/records/nvprof_counters.h"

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
Terms plain(const char* counter) { return {{counter, 1}}; }

Terms stall(const char* reason, const char* lesser = nullptr) {
  Terms terms = share(fmt::format("smsp__warp_issue_stalled_{}_per_warp_active.pct", reason));
  if (lesser != nullptr) terms.emplace_back('?' + stall(lesser).front().first, terms.front().second);
  return terms;
}

[[noreturn]] void refuse(std::string_view name) {
  const bool wasNvprofs = std::ranges::find(nvprofCounters(), name, &NvprofCounter::name) != nvprofCounters().end();
  throw Error("{}: 'kernlane record --query-metrics' lists them",
              fmt::format(fmt::runtime(wasNvprofs ? "nvprof's '{}' has no equivalent among our metrics"
                                                  : "there is no metric '{}'"),
                          name));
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
      {"stall_exec_dependency", "Warps waiting for an earlier instruction", stall("wait", "short_scoreboard")},
      {"stall_sync", "Warps waiting at a barrier", stall("barrier", "membar")},
      {"stall_pipe_busy", "Warps waiting for an arithmetic unit", stall("math_pipe_throttle", "mio_throttle")},
      {"stall_not_selected", "Warps that were ready while another ran", stall("not_selected")},
      {"stall_inst_fetch", "Warps waiting for their next instruction", stall("no_instruction")},
      {"stall_memory_throttle", "Warps held back by too many memory requests", stall("lg_throttle", "drain")},
      {"stall_constant_memory_dependency", "Warps waiting for a constant; before Blackwell", stall("imc_miss")},
      {"stall_texture", "Warps waiting for the texture unit", stall("tex_throttle")},
      {"stall_sleeping", "Warps that sleep", stall("sleeping")},
      {"stall_other", "Warps waiting for anything else", stall("misc", "dispatch_stall")},
      {"gld_efficiency", "Of the bytes loaded from global memory, the share that was asked for",
       share("smsp__sass_average_data_bytes_per_sector_mem_global_op_ld.pct")},
      {"gst_efficiency", "The same for stores", share("smsp__sass_average_data_bytes_per_sector_mem_global_op_st.pct")},
      {"shared_efficiency", "The same for shared memory",
       share("smsp__sass_average_data_bytes_per_wavefront_mem_shared.pct")},
      {"branch_efficiency", "The share of branches on which a warp stays together",
       share("smsp__sass_average_branch_targets_threads_uniform.pct")},
      {"ipc", "Instructions that an SM executes in a cycle", plain("sm__inst_executed.avg.per_cycle_active")},
      {"issued_ipc", "Those that it issues", plain("sm__inst_issued.avg.per_cycle_active")},
      {"inst_executed", "Instructions executed by warps", plain("smsp__inst_executed.sum")},
      {"gld_transactions", "Sectors loaded from global memory",
       plain("l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum")},
      {"gst_transactions", "Sectors stored there", plain("l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum")},
      {"local_load_transactions", "Sectors loaded from local memory",
       plain("l1tex__t_sectors_pipe_lsu_mem_local_op_ld.sum")},
      {"local_store_transactions", "Sectors stored there", plain("l1tex__t_sectors_pipe_lsu_mem_local_op_st.sum")},
      {"shared_load_transactions", "Passes over shared memory for loads",
       plain("l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum")},
      {"shared_store_transactions", "Passes for stores", plain("l1tex__data_pipe_lsu_wavefronts_mem_shared_op_st.sum")},
  };
  return metrics;
}

std::optional<double> Metric::valueFor(const Measurement& measurement) const {
  const auto& counters = measurement.counters;
  if (counters.contains(name)) return counters.at(name);  // nvprof worked it out
  std::optional<double> sum;
  for (const auto& [term, weight] : terms) {
    const bool isLesser = term.starts_with('?');
    const std::string counter = term.substr(isLesser ? 1 : 0);
    if (isLesser && !counters.contains(counter)) continue;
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

bool isMetric(std::string_view name) {
  return std::ranges::find(allMetrics(), name, &Metric::name) != allMetrics().end();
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
        counters.insert(((name == "all" || metric.takesWhatThereIs) && term.first[0] != '?' ? "?" : "") + term.first);
    }
    if (!isKnown) refuse(name);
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
