#pragma once

#include "model/import/chrome/json_records.h"
#include "model/records/exchange.h"

namespace kernlane {

/// An operator's inputs in the words of operator_inputs.h. Empty unless PyTorch was asked to record shapes.
std::string inputsOf(const JsonRecord& record);

/// What PyTorch says of a collective, on its kernel, its operator or its range. Nothing for any other event.
std::optional<Exchange> exchangeOf(const JsonRecord& record, Time start);

}  // namespace kernlane
