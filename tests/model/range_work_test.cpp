#include <fmt/ranges.h>

#include <random>

#include "tests/support/files.h"

namespace kernlane::test {
namespace {

TEST(RangeWork, EqualsAPlainSumHoweverRangesNestAndCross) {
  constexpr int kLaunches = 200;
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  std::vector<std::string> events;
  const auto add = [&](const char* category, const std::string& name, int start, int length, int correlation) {
    events.push_back(fmt::format(
        R"({{"ph":"X","cat":"{}","name":"{}","pid":1,"tid":1,"ts":{},"dur":{},"args":{{"correlation":{}}}}})", category,
        name, start, length, correlation));
  };
  for (int launch = 1; launch <= kLaunches; ++launch) {
    add("cuda_runtime", "cudaLaunchKernel", launch * 10, 2, launch);
    add("kernel", "k", launch * 10 + 3, 1 + launch % 5, launch);
  }
  std::map<std::string, std::int64_t> expected;
  for (int range = 0; range < 300; ++range) {
    const int start = 5 + static_cast<int>(random() % 400) * 5;
    const int length = static_cast<int>(random() % 60) * 5;
    add("user_annotation", std::to_string(range), start, length, 0);
    std::int64_t& busy = expected[std::to_string(range)];
    for (int launch = 1; launch <= kLaunches; ++launch)
      busy += launch * 10 >= start && launch * 10 < start + length ? (1 + launch % 5) * 1000 : 0;
  }
  const Scratch scratch;
  std::map<std::string, std::int64_t> found;
  for (const auto& row : report("ranges", load(scratch.write("t.json", fmt::format("[{}]", fmt::join(events, ","))))))
    found[row.at("name")] = std::stoll(row.at("gpu_ns"));
  EXPECT_EQ(found, expected);
}

}  // namespace
}  // namespace kernlane::test
