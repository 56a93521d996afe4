#include "model/analysis/totals/occupancy.h"

#include <fmt/ranges.h>

#include <fstream>

#include "tests/support/files.h"

namespace kernlane::test {
namespace {

std::string explained(const char* capability, BlockDemand block, std::uint64_t grid = 0) {
  SmLimits sm = limitsFor(capability);
  sm.multiprocessors = 132;
  return fmt::to_string(fmt::join(explainOccupancy(sm, block, grid), " "));
}

TEST(Occupancy, AgreesWithTheDriverOnEveryShape) {
  std::ifstream answers(SOURCE_FOLDER "/tests/data/occupancy-cc90.csv");
  answers.ignore(1000, '\n');
  int rows = 0;
  char comma = 0;
  BlockDemand block;
  for (std::uint32_t blocks = 0;
       answers >> block.threads >> comma >> block.registers >> comma >> block.shared >> comma >> blocks; ++rows) {
    ASSERT_EQ(occupancyOf(limitsFor("9.0"), block).blocksPerSm, blocks)
        << block.threads << ' ' << block.registers << ' ' << block.shared;
  }
  EXPECT_EQ(rows, 1944);
}

TEST(Occupancy, KnowsEachNameOfACapability) {
  for (const char* name : {"sm_90a", "9.0a", "sm_90"}) EXPECT_EQ(limitsFor(name).capability(), "9.0");
  EXPECT_EQ(limitsFor("sm_100f").capability(), "10.0");
  EXPECT_EQ(limitsFor("8.8").warps, 48U);
}

TEST(Occupancy, ClustersLeaveSomeSmsEmpty) {
  EXPECT_THAT(explained("9.0", {1024, 64, 0, 0, 8, 15}),
              HasSubstr("Occupancy is 0.45 (32 of 64 warps per SM): the GPU holds only 15 clusters"));
  EXPECT_THAT(explained("9.0", {1024, 64, 0, 0, 2, 66}), HasSubstr("Occupancy is 0.50"));
  EXPECT_THAT(explained("8.0", {256, 32, 0, 0, 2}), HasSubstr("would fail: clusters need"));
}

TEST(Occupancy, CountsWarpsAndSaysThatLanesAreIdle) {
  EXPECT_THAT(explained("1.0", {16, 8}), HasSubstr("Occupancy is 0.33"));
  EXPECT_THAT(explained("1.0", {16, 8}), HasSubstr("Half of each warp is idle"));
}

TEST(Occupancy, SaysWhenTheGridIsSmallOrTheLaunchWouldFail) {
  EXPECT_THAT(explained("9.0", {256, 32}, 1), HasSubstr("cannot fill the GPU"));
  EXPECT_THAT(explained("9.0", {256, 32}, 9999), Not(HasSubstr("cannot fill")));
  EXPECT_THAT(explained("9.0", {1024, 128}), HasSubstr("would fail"));
}

}  // namespace
}  // namespace kernlane::test
