#pragma once

#include <filesystem>
#include <string>

#include "model/records/time.h"

namespace kernlane::cli {

/// For RecordOptions::findSlowStep: the analysis's own steps, so it needs no ranges.
class SlowStepTrigger {
 public:
  explicit SlowStepTrigger(double factor) : factor_(factor) {}

  std::string look(const std::filesystem::path& trace);

 private:
  double factor_;
  Time describedUntil_ = kNoTime;
};

}  // namespace kernlane::cli
