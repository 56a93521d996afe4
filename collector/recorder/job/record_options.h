#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "model/records/error.h"
#include "model/records/time.h"

namespace kernlane::recorder {

constexpr int kOwnFailure = 125;
constexpr int kNotExecutable = 126;
constexpr int kNotFound = 127;

struct RecordOptions {
  std::vector<std::string> command;
  std::string output;  ///< With nvprof's % patterns. Empty for the default name.
  bool overwrite = false;
  std::filesystem::path libraries;  ///< The folder that holds the injected libraries.

  std::optional<Duration> timeout;
  /// How long a program that was told to end may take before it is killed. A timeout implies two seconds.
  std::optional<Duration> killAfter;

  std::string api;           ///< all, none, runtime or driver. Empty leaves out the calls that only ask questions.
  std::string captureRange;  ///< "profiler", or "nvtx:" and a range's name.
  Duration delay = 0;
  std::optional<Duration> duration;
  bool paused = false;
  std::optional<Duration> keepLast;
  std::optional<Duration> saveWhenStalled;  ///< By default half of `keepLast`; 0 for never.
  /// If set, is called now and then, on another thread, with the trace so far. It describes a step that it has not
  /// described before and that is worth a copy, or returns an empty text.
  std::function<std::string(const std::filesystem::path&)> findSlowStep;

  bool unifiedMemory = false;
  bool power = false;
  bool lineBuffered = false;
  bool keepsCredentials = false;
  bool printsResults = true;  ///< Whether we have more than warnings to print afterwards, and so keep our streams open.
  std::string directory;
  std::vector<std::string> environment;  ///< Each NAME=value.

  bool waits = true;
  bool switches = true;
  bool callStacks = true;
  bool python = true;
  bool tensorMemory = true;
  bool mpi = true;
  bool openMp = true;
  enum class Operators : std::uint8_t { None, Names, Shapes } operators{};
  /// Unless it is set, samples are taken where that needs no signals, and only within capture windows.
  std::optional<bool> cpuSampling;
  int cpuFrequency = 500;
  std::string cpuMethod;  ///< perf or timer. Empty for the first that works.

  bool gpuSampling = false;
  int gpuFrequency = 1000;

  bool sourceLines = false;  ///< Samples inside kernels, and runs the program again to count their instructions.
  std::string metrics;       ///< If set, the program runs a second time, to read these.
  std::string kernelsMeasured;
  int launchesMeasured = 3;

  std::function<void(int pid)> onStart = [](int) {};
  /// Is given sentences for the user as the run goes on.
  std::function<void(const std::string&)> say = [](const std::string&) {};
};

struct RecordResult {
  int status = 0;  ///< For `exit`: the program's own, 128 plus its signal, or kOwnFailure.
  int pid = 0;
  std::filesystem::path file;
  std::int64_t events = 0;
  std::string ending;
  std::vector<std::string> warnings;
  bool endedByCtrlC = false;
};

/// The program was never started.
class LaunchError : public Error {
 public:
  LaunchError(int exitStatus, const std::string& message) : Error("{}", message), status(exitStatus) {}
  int status;
};

}  // namespace kernlane::recorder
