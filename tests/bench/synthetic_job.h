#pragma once

#include <cstdint>
#include <filesystem>

namespace kernlane {

/// A made-up data-parallel job: each step loads a batch, launches 120 kernels, and ends in an all-reduce.
struct SyntheticJob {
  int ranks = 4;
  std::int64_t eventsInEach = 5000;
  /// Its loader takes 3 ms longer. With kNobody none does, and with kEachInTurn a different one in each step.
  int slowRank = 1;

  static constexpr int kNobody = -1;
  static constexpr int kEachInTurn = -2;

  /// Writes a file for each rank into `folder`, which it makes.
  void write(const std::filesystem::path& folder) const;
};

}  // namespace kernlane
