#include "model/records/error.h"
#include "tests/support/files.h"

namespace kernlane::test {
namespace {

double valueOf(const Rows& rows, const std::string& metric) {
  const auto row = std::ranges::find(rows, metric, [](const auto& cells) { return cells.at("metric"); });
  return row != rows.end() ? std::stod(row->at("value")) : -1;
}

TEST(Counters, NvprofsNumberedMetricsGetTheirNamesAndOurUnits) {
  const Scratch scratch;
  const TracePtr trace = load(scratch.writeDatabase("t.nvvp", R"(
    CREATE TABLE StringTable(_id_, value); INSERT INTO StringTable VALUES (1, 'k');
    CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL(start, end, name, correlationId);
    INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES (10, 20, 1, 7), (30, 40, 1, 8);
    CREATE TABLE CUPTI_ACTIVITY_KIND_METRIC(id, value, correlationId);
    INSERT INTO CUPTI_ACTIVITY_KIND_METRIC VALUES (19922946, x'0000000000004940', 7), (19922946, x'0000000000005940', 8), (5, x'00', 7);
    CREATE TABLE CUPTI_ACTIVITY_KIND_EVENT(id, value, correlationId);
    INSERT INTO CUPTI_ACTIVITY_KIND_EVENT VALUES (83886081, 12, 7);)"));
  const Rows rows = report("metrics", trace);
  EXPECT_EQ(rows.size(), 2U);
  EXPECT_DOUBLE_EQ(valueOf(rows, "branch_efficiency"), 0.75);
  EXPECT_DOUBLE_EQ(valueOf(rows, "event tex0_cache_sector_queries"), 12);
  EXPECT_THAT(warningsOf(*trace), HasSubstr("1 reading left out"));
}

TEST(Counters, ARealFileGivesWhatNvprofPrints) {
  NEEDS_PUBLIC_TRACES();
  const TracePtr trace = load(kPublicTraces / "nvprof/v12-gtx1050ti-events-metrics.nvvp");
  const Rows rows = report("metrics", trace);
  EXPECT_NEAR(valueOf(rows, "gld_efficiency"), 0.1184, 1e-4);
  EXPECT_NEAR(valueOf(rows, "ipc"), 0.067548, 1e-4);
  EXPECT_NEAR(valueOf(rows, "dram_read_throughput"), 860.90 * (1 << 20) / 1e9, 1e-4);
  EXPECT_EQ(valueOf(rows, "dram_utilization"), 1);
  const auto device = report("devices", trace).at(0);
  EXPECT_EQ(device.at("compute_capability") + ' ' + device.at("sms") + ' ' + device.at("memory_bytes_per_s"),
            "6.1 6 112128000000");
}

TEST(Counters, AStallCountsItsLesserPartIfThatWasMeasured) {
  Measurement measured{.counters = {{"smsp__warp_issue_stalled_barrier_per_warp_active.pct", 20}}};
  EXPECT_DOUBLE_EQ(*metricValue(measured, "stall_sync"), 0.2);
  measured.counters["smsp__warp_issue_stalled_membar_per_warp_active.pct"] = 5;
  EXPECT_DOUBLE_EQ(*metricValue(measured, "stall_sync"), 0.25);
  EXPECT_THAT(countersFor("stall_sync,all"), testing::Each(Not(testing::StartsWith("??"))));
}

TEST(Counters, AMetricWithNoEquivalentIsRefusedByName) {
  EXPECT_THAT([] { countersFor("ipc,cf_issued"); },
              testing::ThrowsMessage<Error>(HasSubstr("nvprof's 'cf_issued' has no equivalent")));
}

TEST(Counters, KernelsHaveTheirShapeAndTotal) {
  const TracePtr trace = load(kSample);
  EXPECT_EQ(sum(report("kernels", trace), "total_ns", "name"),
            sum(report("summary", trace), "total_ns", "kind", "kernel"));
  const auto costliest = report("occupancy", trace).at(0);
  EXPECT_THAT(where(report("kernels", trace), "name", costliest.at("name")).at(0).at("block"),
              testing::StartsWith(costliest.at("block")));
}

}  // namespace
}  // namespace kernlane::test
