#pragma once

#include "collector/in_process/bindings/bindings.h"

namespace kernlane::preload {

void standInForCriticalSections(const Binding& binding);
void standInForCuptiSubscribe(const Binding& binding);
void standInForTensorReports(const Binding& binding);

}  // namespace kernlane::preload
