#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/records/time.h"

/// What the kernel tells about processes and threads. Each may vanish at any moment.
namespace kernlane::recorder::procfs {

struct Status {
  std::string name;
  int parent = 0;
  bool running = false;  ///< False for a zombie whose threads have all ended.
  Time start = 0;        ///< To the nearest clock tick.
  Duration cpuTime = 0;  ///< Likewise.
  bool isExiting = false;
};

std::optional<Status> processStatus(int pid);
std::optional<Status> threadStatus(int pid, int tid);
/// Finer than Status::cpuTime where the kernel keeps scheduler statistics.
std::optional<Duration> threadCpuTime(int pid, int tid);
std::vector<int> threadsOf(int pid);
std::vector<int> allProcesses();

/// One of a process's files, such as "environ". Nothing if it may not be read.
std::optional<std::string> readFile(int pid, const char* name);

/// A file with code in it, as a process has it mapped.
struct Module {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::uint64_t inode = 0;
  std::string path;

  auto operator<=>(const Module&) const = default;
};

/// In order of address.
std::vector<Module> modulesOf(int pid);
/// Null if none of them does.
const Module* moduleHolding(const std::vector<Module>& modules, std::uint64_t address);

struct AddressRange {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
};

/// The memory that a process can share with others. Nothing if it has ended, or may not be read.
std::optional<std::vector<AddressRange>> sharedMemoryOf(int pid);

/// Empty if they may not be listed.
std::vector<int> descriptorsOf(int pid);
/// What a process's descriptor refers to: a path, or such as "pipe:[123]".
std::string targetOf(int pid, int descriptor);
bool writesToPipe(int pid, std::uint64_t inode);

/// How often the CPU quota that this process shares with its children has stopped them; 0 without one.
std::int64_t timesThrottled();

/// Up to `size` bytes of another process's memory, as far as it is mapped.
std::string readMemory(int pid, std::uint64_t address, std::size_t size);

/// Reads a NUL-terminated string out of another process. Empty if that is not possible.
std::string readString(int pid, std::uint64_t address);

}  // namespace kernlane::recorder::procfs
