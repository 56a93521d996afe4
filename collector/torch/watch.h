#pragma once

namespace kernlane::torch {

/// Each does nothing unless the user wants it. Call them once CUDA is starting.
void watchOperators();
void watchTensors();

}  // namespace kernlane::torch
