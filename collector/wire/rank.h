#pragma once

#include <cstdlib>
#include <initializer_list>

namespace kernlane::wire {

/// This process's rank in a job started by torchrun, mpirun or srun; otherwise -1.
inline int rankFromEnvironment() {
  // The innermost launcher comes first. Slurm sets its variable in batch scripts too, which are not ranks.
  for (const char* name : {"RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK",
                           std::getenv("SLURM_STEP_ID") != nullptr ? "SLURM_PROCID" : ""}) {
    const char* text = std::getenv(name);
    if (text == nullptr) continue;
    char* end = nullptr;
    const long rank = std::strtol(text, &end, 10);
    if (end != text && *end == '\0' && rank >= 0 && rank < 1 << 30) return static_cast<int>(rank);
  }
  return -1;
}

}  // namespace kernlane::wire
