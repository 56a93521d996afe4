#include "model/analysis/totals/occupancy.h"

#include <fmt/ranges.h>

#include <fstream>

#include "tests/support/files.h"

namespace kernlane::test {
namespace {

std::string explained(const char* capability, BlockDemand block, std::uint64_t grid = 0) {
  return fmt::to_string(fmt::join(explainOccupancy(limitsFor(capability), block, grid, 132), " "));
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
