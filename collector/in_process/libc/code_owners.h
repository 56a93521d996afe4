#pragma once

#include <cstdint>

namespace kernlane::preload {

enum class CodeOwner : std::uint8_t { Program, Driver, Profiler };

CodeOwner ownerOf(const void* code);

/// Notes where the CUDA driver and CUPTI lie just now.
void findCodeOwners();

}  // namespace kernlane::preload
