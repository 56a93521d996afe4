#pragma once

#include <map>
#include <mutex>

#include "collector/python/frames.h"
#include "collector/wire/messages.h"
#include "model/records/time.h"

namespace kernlane::recorder {

/// Reads the Python frames of the job's threads from outside, so that the program pays nothing and cannot be hurt.
/// Safe from any thread.
class PythonStacks {
 public:
  /// For every program that starts. Returns whether it is a Python that we know.
  bool addProcess(int pid, const wire::ProcessStart& start, std::string_view version);
  bool hasAny();

  /// As they are now. Empty if the thread runs no Python.
  python::Frames read(int pid, std::uint32_t tid);

 private:
  struct Thread {
    std::uint64_t state = 0;
    std::uint64_t handle = 0;
  };
  struct Interpreter {
    const python::Layout* layout;
    std::uint64_t runtime;
    python::FrameReader reader;
    std::map<std::uint32_t, Thread> threads;
    Time mayListAt = 0;

    void listThreads();
    std::uint64_t stateOf(std::uint32_t tid);
  };

  std::mutex mutex_;
  std::map<int, Interpreter> interpreters_;
};

}  // namespace kernlane::recorder
