#pragma once

#include "model/import/chrome/json_records.h"

namespace kernlane {

/// An operator's inputs in the words of operator_inputs.h. Empty unless PyTorch was asked to record shapes.
std::string inputsOf(const JsonRecord& record);

}  // namespace kernlane
