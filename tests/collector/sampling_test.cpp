#include <fmt/format.h>

#include "tests/support/files.h"

namespace kernlane::test {
namespace {

class Sampling : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    if (record("true").status == 125) GTEST_SKIP() << "this method is barred here";
  }

  Outcome record(const std::string& program) const {
    return scratch.shell(
        fmt::format("kernlane record -f -o t.klane --cpu-sampling --cpu-sampling-method {} {}", GetParam(), program));
  }

  Scratch scratch;
};

TEST_P(Sampling, FindsTheSplitOfAPlainProgram) {
  ASSERT_EQ(record("sh -c 'cpu_program split; true'").status, 0);
  const TracePtr trace = load(scratch / "t.klane");
  const Rows rows = report("cpu", trace);
  const auto all = static_cast<double>(sum(rows, "self_ns"));
  for (const auto& [function, share] : {std::pair("sixty()", 0.6), {"thirty()", 0.3}, {"ten()", 0.1}}) {
    EXPECT_NEAR(static_cast<double>(sum(rows, "total_ns", "function", function)) / all, share, 0.05) << function;
  }
  const auto hottest = report("hotspots", trace).at(0);
  EXPECT_THAT(hottest.at("where"), HasSubstr("cpu_program.cpp:"));
  EXPECT_GT(std::stod(hottest.at("gain_ns")), 0.9 * all);
  EXPECT_THAT(scratch.shell("kernlane export t.klane -o t.folded; cat t.folded").out, HasSubstr(";main;sixty();"));
  EXPECT_THAT(scratch.shell("nvprof -i t.klane --cpu-profiling-mode top-down").errors,
              HasSubstr("CPU profiling result (top down)"));
  EXPECT_THAT(scratch.shell("kernlane export t.klane -o t.callgrind; cat t.callgrind").out,
              testing::ContainsRegex("cfn=\\([0-9]+\\) sixty"));
}

TEST_P(Sampling, DoesNotDisturbThreadsForksOrPolls) {
  for (int run = 0; run < 5; ++run)
    ASSERT_EQ(record("--timeout 60s --cpu-frequency 2000 cpu_program stress").status, 0);
}

TEST_P(Sampling, LeavesTheProgramItsOwnSignals) {
  EXPECT_EQ(record("cpu_program signal").status, 0);
  EXPECT_GT(sum(report("cpu", load(scratch / "t.klane")), "total_ns", "function", "sixty"), 0);
}

TEST_P(Sampling, CountsTimeInsideTheKernel) {
  ASSERT_EQ(record("cpu_program reads").status, 0);
  EXPECT_NEAR(sum(report("cpu", load(scratch / "t.klane")), "total_ns", "function", "reads("), 5e8, 1e8);
}

TEST_P(Sampling, BlamesNoFunctionForTheSystemsTimeBeforeIt) {
  ASSERT_EQ(record("cpu_program maps").status, 0);
  EXPECT_NEAR(sum(report("cpu", load(scratch / "t.klane")), "total_ns", "function", "computes("), 2e8, 0.8e8);
}

INSTANTIATE_TEST_SUITE_P(By, Sampling, testing::Values("perf", "timer"));

}  // namespace
}  // namespace kernlane::test
