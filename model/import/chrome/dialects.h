#pragma once

#include "model/import/chrome/chrome_rows.h"
#include "model/import/unread.h"

namespace kernlane {

/// Puts the events of XLA (JAX and TensorFlow), ONNX Runtime, rocprof and PyTorch's old autograd profiler into
/// Kineto's words. Each is known by the names of its rows or of its arguments.
class Dialects {
 public:
  Dialects(const ChromeRows& rows, Unread& unread) : rows_(rows), unread_(unread) {}

  /// For a whole event of a category that Kineto does not have. Null if it is left out, and counted.
  /// Valid until the next call.
  const JsonRecord* translate(const JsonRecord& record);
  void addWarnings(RunInfo& run) const;

 private:
  bool translateXlaWork(std::string_view process);
  void translateXlaCall();
  void translateOnnxRuntimeWork();
  void translateRocprofWork(std::optional<std::uint32_t> device);
  bool translateAutogradWork();
  void makeGpuWork(const char* category, std::int64_t device);

  const ChromeRows& rows_;
  Unread& unread_;
  JsonRecord record_;
  std::map<std::string, Time> autogradReach_;  ///< By device.
};

}  // namespace kernlane
