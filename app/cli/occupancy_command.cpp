#include <CLI/ExtraValidators.hpp>
#include <iostream>

#include "app/cli/commands.h"
#include "model/analysis/totals/occupancy.h"

namespace kernlane::cli {
namespace {

struct OccupancyOptions {
  std::string capability;
  std::vector<std::uint16_t> block;
  std::uint32_t registers = 0;
  std::uint32_t shared = 0;
  std::uint32_t grid = 0;
  std::uint32_t cluster = 0;
  std::uint32_t multiprocessors = 0;
  FormatOption format;
};

void runOccupancy(const OccupancyOptions& options) {
  SmLimits sm = limitsFor(options.capability);
  sm.multiprocessors = options.multiprocessors;
  BlockDemand block{1, options.registers, options.shared, 0, options.cluster};
  for (const std::uint16_t side : options.block) block.threads *= side;
  options.format.print(
      TableOf<Occupancy>(nullptr, {occupancyOf(sm, block)})
          .column("blocks_per_sm", "Blocks/SM", Unit::Count, &Occupancy::blocksPerSm)
          .column("warps_per_sm", "Warps/SM", Unit::Count, &Occupancy::warpsPerSm)
          .column("theoretical", "Occupancy", Unit::Ratio, &Occupancy::theoretical)
          .column("lane_use", "Lanes used", Unit::Share, &Occupancy::laneUse)
          .column("limiter", "Limiter", Unit::Text, [](const Occupancy& row) { return limiterName(row.limiter); }));
  if (!options.format.isForPeople()) return;
  std::cout << '\n';
  for (const std::string& sentence : explainOccupancy(sm, block, options.grid)) {
    std::cout << sentence << '\n';
  }
}

}  // namespace

void addOccupancy(CLI::App& app) {
  const auto options = std::make_shared<OccupancyOptions>();
  CLI::App& command = *app.add_subcommand("occupancy", "Work out a launch shape's theoretical occupancy");
  command.add_option("--cc", options->capability, "Compute capability, from 1.0 to 12.1")->required();
  command.add_option("--block", options->block, "Threads in a block, such as 256 or 16x16")
      ->required()
      ->delimiter('x')
      ->expected(1, 3);
  command.add_option("--registers", options->registers, "Registers for each thread");
  command.add_option("--shared", options->shared, "Bytes of shared memory for each block, such as 1024 or 48K")
      ->transform(CLI::AsSizeValue(false).description(""));
  CLI::Option* sms = command.add_option("--sms", options->multiprocessors, "The GPU's number of SMs");
  command.add_option("--grid", options->grid, "Blocks in the grid, to learn whether it fills the GPU")->needs(sms);
  command.add_option("--cluster", options->cluster, "Blocks in a cluster")->needs(sms);
  options->format.addTo(command);
  command.callback([options] { runOccupancy(*options); });
}

}  // namespace kernlane::cli
