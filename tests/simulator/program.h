#pragma once

// A small model of CUDA and of threads, as an oracle for the analysis. It shares no code with that: only
// recording.cpp knows the product at all.

#include <cstdint>
#include <random>
#include <string>
#include <vector>

namespace kernlane::simulator {

using Nanoseconds = std::int64_t;

enum class Action : std::uint8_t {
  Compute,
  Sleep,
  BeginRange,
  EndRange,
  Launch,
  LaunchGraph,  ///< A first kernel, two side by side, and a last one.
  CopyAsync,
  Copy,  ///< Returns when it is done.
  HostFunction,
  RecordEvent,
  StreamWaitEvent,
  WaitForEvent,
  WaitForStream,
  WaitForDevice,
  PollStream,
  StartThread,
  JoinThread,
  Post,  ///< To a semaphore.
  Take,
};

struct Instruction {
  Action action{};
  std::string name;        ///< Of a kernel or a range.
  Nanoseconds length = 0;  ///< Of computing, sleeping or the work that it queues.
  int stream = 0;
  int object = 0;  ///< An event, a thread or a semaphore.
  bool fillsGpu = false;
  // These vary as a machine's do, but alike in every run of one program.
  Nanoseconds callCost = 0;
  Nanoseconds latency = 0;
};

struct Stream {
  enum class Kind : std::uint8_t { LegacyDefault, Blocking, NonBlocking };
  int device = 0;
  Kind kind{};
};

struct Program {
  std::string style;
  std::vector<std::vector<Instruction>> threads;  ///< The first starts by itself.
  std::vector<Stream> streams;
  std::vector<std::string> names;  ///< Of its kernels and ranges.
};

/// The same on every platform, which the standard's distributions are not.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : random_(seed) {}
  std::int64_t between(std::int64_t least, std::int64_t most) {
    return least + static_cast<std::int64_t>(random_() % static_cast<std::uint64_t>(most - least + 1));
  }
  bool oneIn(std::int64_t many) { return between(1, many) == 1; }
  template <class List>
  auto pick(const List& list) {
    return list[between(0, std::ssize(list) - 1)];
  }

 private:
  std::mt19937_64 random_;
};

Program randomProgram(Dice& dice);

}  // namespace kernlane::simulator
