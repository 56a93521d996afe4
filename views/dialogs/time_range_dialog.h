#pragma once

#include <QWidget>
#include <optional>

#include "model/records/time.h"

namespace kernlane {

/// Asks which part of a trace to open, when only `fitted` of it would fit in memory.
std::optional<TimeRange> askForTimeRange(TimeRange fitted, QWidget* parent);

}  // namespace kernlane
