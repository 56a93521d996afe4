#pragma once

#include <cstdlib>
#include <initializer_list>

namespace kernlane::wire {

struct Rank {
  int rank = -1;
  int of = 0;  ///< 0 if the launcher does not say.
};

/// -1 if it is not set, or is no count. Slurm's own steps, such as a batch script's, have ids past this range.
inline int countIn(const char* variable) {
  const char* text = std::getenv(variable);
  if (text == nullptr) return -1;
  char* end = nullptr;
  const long number = std::strtol(text, &end, 10);
  return end != text && *end == '\0' && number >= 0 && number < 1 << 30 ? static_cast<int>(number) : -1;
}

/// This process's place in a job started by torchrun, mpirun or srun.
inline Rank rankFromEnvironment() {
  struct Launcher {
    const char* rank;
    const char* size;
    bool applies = true;
  };
  // The innermost comes first. RANK by itself may be a whole node's, or left over; torchrun sets LOCAL_RANK beside it.
  for (const auto& [rank, size, applies] : {
           Launcher{"RANK", "WORLD_SIZE", countIn("LOCAL_RANK") >= 0},
           {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
           {"PMIX_RANK", "SLURM_STEP_NUM_TASKS"},
           {"PMI_RANK", "PMI_SIZE"},
           {"RANK", "WORLD_SIZE"},
           // Slurm sets it for batch scripts and interactive shells too, which are not ranks.
           {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", countIn("SLURM_STEP_ID") >= 0 && countIn("SLURM_PTY_PORT") < 0},
       }) {
    if (applies && countIn(rank) >= 0) return {countIn(rank), countIn(size) < 0 ? 0 : countIn(size)};
  }
  return {};
}

}  // namespace kernlane::wire
