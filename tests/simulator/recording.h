#pragma once

#include "model/trace/trace.h"
#include "tests/simulator/machine.h"

namespace kernlane::simulator {

/// With every fact that a trace can hold.
TracePtr record(const Program& program, const Log& log);

/// How another tool's file falls short. None of them has joins, wake-ups, CPU time, results or kinds of streams.
struct Spoiling {
  Spoiling(Dice& dice, const Log& log);

  bool lacksSyncRows;
  bool roundsToMicroseconds;
  bool leavesARangeOpen;
  Nanoseconds gpuClockSkew;
  Nanoseconds opensAt;  ///< Work that was queued before this has no launch.
  std::int64_t zeroTimesOneIn;
  std::int64_t lostWorkOneIn;
  std::int64_t overlongWork;  ///< Its position in the log, or -1.

  std::string describe() const;
};

/// As PyTorch's profiler writes it.
std::string spoiledJson(const Program& program, const Log& log, const Spoiling& spoiling, Dice& dice);

}  // namespace kernlane::simulator
